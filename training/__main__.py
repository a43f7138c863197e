"""Rebuild the adapter that the package ships: `python -m training`."""

import logging
import random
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
from training.examples import Example, build_mismatched_examples, load_examples
from training.export import write_adapter, write_layer_graph
from training.network import Network
from training.optimization import predict_logits, train_network
from training.public_text import list_repositories
from training.repositories import clone_repositories

_TRAINING_DIRECTORY = Path(__file__).parent
_MISMATCHED_PAIR_COUNT = 2500
_CALIBRATION_EXAMPLE_COUNT = 1000
_EMBEDDING_PAIR_COUNT = 8000
_DIRECTORY_TYPE = click.Path(file_okay=False, path_type=Path)

_logger = logging.getLogger(__name__)


@click.command()
@click.option("--clones", "clones_directory", type=_DIRECTORY_TYPE, default=_TRAINING_DIRECTORY / "clones")
@click.option("--output", "output_directory", type=_DIRECTORY_TYPE, default=_TRAINING_DIRECTORY / "output")
@click.option("--no-clone", is_flag=True, help="Use only the repositories that --clones already has.")
@click.option("--steps", "step_count", type=click.IntRange(min=1), default=10_000, show_default=True)
def build_adapter(clones_directory: Path, output_directory: Path, no_clone: bool, step_count: int) -> None:
    """Train the adapter and write it to threadkeeper/inference/assets.

    It resumes from the checkpoint in --output. To continue a finished run with added label files, raise --steps.
    """
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    model_directory = get_model_directory()
    download_files(model_directory, BASE_FILES)
    if not no_clone and (failed_repositories := clone_repositories(list_repositories(), clones_directory)):
        _logger.warning("skipping repositories that cannot be cloned: %s", ", ".join(failed_repositories))
    tokenizer = Tokenizer.read_definition(model_directory / TOKENIZER_FILE.name)
    examples = load_examples(tokenizer, clones_directory)
    training_examples = [example for example in examples if not example.is_held_out]
    training_examples += build_mismatched_examples(tokenizer, training_examples, _MISMATCHED_PAIR_COUNT)
    base = TensorFile(model_directory / WEIGHTS_FILE.name)
    network = Network(base)
    output_directory.mkdir(parents=True, exist_ok=True)
    train_network(network, training_examples, step_count, output_directory / "checkpoint.pt")
    _calibrate_network(network, [example for example in examples if example.is_held_out])
    write_adapter(network, fit_embedding_head(network, tokenizer, training_examples, _EMBEDDING_PAIR_COUNT))
    write_layer_graph(base)


def _calibrate_network(network: Network, examples: Sequence[Example]) -> None:
    for task, head in (("durability", network.durability_head), ("relation", network.relation_head)):
        sample = random.Random(0).sample([e for e in examples if e.task == task], _CALIBRATION_EXAMPLE_COUNT)
        calibrate_head(head, sample, torch.stack(predict_logits(network, sample)))


if __name__ == "__main__":
    build_adapter()
