"""Rebuild the adapter that the package ships: `python -m training`."""

import logging
from collections.abc import Sequence
from pathlib import Path

import click
import torch

from threadkeeper.core.paths import get_model_directory
from threadkeeper.inference.download import download_files
from threadkeeper.inference.model_files import BASE_FILES, TOKENIZER_FILE, WEIGHTS_FILE
from threadkeeper.inference.tensors import TensorFile
from threadkeeper.inference.tokenizer import Tokenizer
from training.calibration import calibrate_head
from training.embeddings import fit_embedding_head
from training.examples import Example
from training.export import write_adapter, write_layer_graph
from training.network import Network
from training.optimization import predict_logits
from training.public_text import list_repositories
from training.repositories import clone_repositories
from training.sampling import has_direction
from training.stages import load_stage_examples, run_stages

_TRAINING_DIRECTORY = Path(__file__).parent
_EMBEDDING_PAIR_COUNT = 4000
_DIRECTORY_TYPE = click.Path(file_okay=False, path_type=Path)

_logger = logging.getLogger(__name__)


@click.command()
@click.option("--clones", "clones_directory", type=_DIRECTORY_TYPE, default=_TRAINING_DIRECTORY / "clones")
@click.option("--output", "output_directory", type=_DIRECTORY_TYPE, default=_TRAINING_DIRECTORY / "output")
@click.option("--no-clone", is_flag=True, help="Use only the repositories that --clones already has.")
def build_adapter(clones_directory: Path, output_directory: Path, no_clone: bool) -> None:
    """Train the adapter and write it to threadkeeper/inference/assets.

    It resumes from the checkpoints in --output. After a change of the data, delete those of the affected stages.
    """
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    model_directory = get_model_directory()
    download_files(model_directory, BASE_FILES)
    if not no_clone and (failed_repositories := clone_repositories(list_repositories(), clones_directory)):
        _logger.warning("skipping repositories that cannot be cloned: %s", ", ".join(failed_repositories))
    tokenizer = Tokenizer.read_definition(model_directory / TOKENIZER_FILE.name)
    stage_examples = load_stage_examples(tokenizer, clones_directory)
    base = TensorFile(model_directory / WEIGHTS_FILE.name)
    network = Network(base)
    output_directory.mkdir(parents=True, exist_ok=True)
    run_stages(network, stage_examples, output_directory)
    # Always the first stage's examples, so that added data does not shift the class priors.
    _calibrate_network(network, [e for e in stage_examples[0] if e.is_held_out and has_direction(e, 0)])
    training_examples = [e for examples in stage_examples for e in examples if not e.is_held_out]
    write_adapter(network, fit_embedding_head(network, tokenizer, training_examples, _EMBEDDING_PAIR_COUNT))
    write_layer_graph(base)


def _calibrate_network(network: Network, examples: Sequence[Example]) -> None:
    # Pairs are long and their classes balanced, so half of them suffice.
    for task, head, stride in (("durability", network.durability_head, 1), ("relation", network.relation_head, 2)):
        task_examples = [example for example in examples if example.task == task][::stride]
        calibrate_head(head, task_examples, torch.stack(predict_logits(network, task_examples)))


if __name__ == "__main__":
    build_adapter()
