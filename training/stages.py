"""The training schedule. Each stage continues from the previous one, and adds label files from `data/`."""

import itertools
from pathlib import Path
from typing import NamedTuple

from threadkeeper.inference.tokenizer import Tokenizer
from training.examples import Errors, Example, build_mismatched_examples, load_examples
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
    hard_rate: float = 1.0
    learning_rates: tuple[float, float] = (5e-4, 5e-4)
    """At the first and the last step."""
    mismatched_pair_count: int = 0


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
    Stage(("dated_*",), step_count=1100, base_rate=0.6, learning_rates=(5e-4, 0)),
    Stage((), step_count=540, base_rate=0.2, learning_rates=(3e-4, 0), mismatched_pair_count=6000),
    Stage(("*.tsv", "*.jsonl"), step_count=330, base_rate=0.04, hard_rate=0.15, learning_rates=(4e-4, 0)),
)


def load_stage_examples(tokenizer: Tokenizer, clones_directory: Path) -> list[list[Example]]:
    """Return the examples that each stage adds, held-out ones included."""
    remaining_paths = set(DATA_DIRECTORY.iterdir())
    stage_examples: list[list[Example]] = []
    for stage in STAGES:
        paths = sorted(path for path in remaining_paths if any(map(path.match, stage.file_patterns)))
        remaining_paths.difference_update(paths)
        mismatched = build_mismatched_examples(tokenizer, itertools.chain(*stage_examples), stage.mismatched_pair_count)
        stage_examples.append([*load_examples(tokenizer, [path.name for path in paths], clones_directory), *mismatched])
    return stage_examples


def run_stages(network: Network, stage_examples: list[list[Example]], output_directory: Path) -> None:
    """Train `network`, resuming from the checkpoints in `output_directory`."""
    earlier_examples: list[Example] = []
    errors: Errors = {}
    for number, (stage, examples) in enumerate(zip(STAGES, stage_examples, strict=True), start=1):
        added_examples = [example for example in examples if not example.is_held_out]
        checkpoint_path = output_directory / f"stage{number}.pt"
        if earlier_examples:
            epochs = generate_refinement_epochs(
                earlier_examples, added_examples, errors, stage.base_rate, stage.hard_rate
            )
        else:
            epochs = generate_initial_epochs(added_examples)
            if not checkpoint_path.exists():
                sample = [e for e in next(generate_initial_epochs(added_examples)) if e.task == "durability"]
                initialize_durability_head(network, sample[:_HEAD_INITIALIZATION_EXAMPLE_COUNT])
        errors = errors | train_network(network, epochs, stage.step_count, stage.learning_rates, checkpoint_path)
        earlier_examples = [*earlier_examples, *added_examples]
