"""The training schedule. Each stage continues from the previous one, and adds label files from `data/`."""

from pathlib import Path
from typing import NamedTuple

from threadkeeper.inference.tokenizer import Tokenizer
from training.examples import Errors, Example, load_examples
from training.network import Network
from training.optimization import initialize_durability_head, train_network
from training.public_text import DATA_DIRECTORY
from training.sampling import generate_initial_epochs, generate_refinement_epochs

_HEAD_INITIALIZATION_EXAMPLE_COUNT = 900


class Stage(NamedTuple):
    """`file_patterns` select the stage's label files among those that no earlier stage has."""

    file_patterns: tuple[str, ...]
    step_count: int
    base_rate: float = 0.0
    final_learning_rate: float = 1.0
    """As a share of the initial one."""


STAGES = (
    Stage(
        ("durability_en_*", "durability_plain.*", "durability_zh_*", "pairs_??.*", "real_passages.*", "real_rules.*"),
        step_count=400,
    ),
    Stage(("durability_stage2.*", "pairs_stage2_chat.*", "pairs_stage2_rules.*", "real_passages_stage2.*"), 300),
    Stage((), step_count=140, base_rate=0.1),
    Stage((), step_count=820, base_rate=0.7),
    Stage(("pairs_*", "real_*"), step_count=720),
    Stage(("durability_*",), step_count=1200, base_rate=0.8),
    Stage(("*.tsv", "*.jsonl"), step_count=1100, base_rate=0.6, final_learning_rate=0.0),
)


def load_stage_examples(tokenizer: Tokenizer, clones_directory: Path) -> list[list[Example]]:
    """Return the examples that each stage adds, held-out ones included."""
    remaining_paths = set(DATA_DIRECTORY.iterdir())
    stage_examples = []
    for stage in STAGES:
        paths = sorted(path for path in remaining_paths if any(map(path.match, stage.file_patterns)))
        remaining_paths.difference_update(paths)
        stage_examples.append(load_examples(tokenizer, [path.name for path in paths], clones_directory))
    return stage_examples


def run_stages(network: Network, stage_examples: list[list[Example]], output_directory: Path) -> None:
    """Train `network`, resuming from the checkpoints in `output_directory`."""
    earlier_examples: list[Example] = []
    errors: Errors = {}
    for number, (stage, examples) in enumerate(zip(STAGES, stage_examples, strict=True), start=1):
        added_examples = [example for example in examples if not example.is_held_out]
        checkpoint_path = output_directory / f"stage{number}.pt"
        if earlier_examples:
            epochs = generate_refinement_epochs(earlier_examples, added_examples, errors, stage.base_rate)
        else:
            epochs = generate_initial_epochs(added_examples)
            if not checkpoint_path.exists():
                sample = [e for e in next(generate_initial_epochs(added_examples)) if e.task == "durability"]
                initialize_durability_head(network, sample[:_HEAD_INITIALIZATION_EXAMPLE_COUNT])
        errors = errors | train_network(network, epochs, stage.step_count, stage.final_learning_rate, checkpoint_path)
        earlier_examples = [*earlier_examples, *added_examples]
