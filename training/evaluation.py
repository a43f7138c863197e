"""Print the shipped model's figures on the held-out examples: `python -m training.evaluation`. It needs no torch."""

from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

from threadkeeper.core.paths import get_model_directory
from threadkeeper.inference.derived import DerivedArrays
from threadkeeper.inference.engine import Inference
from threadkeeper.inference.passages import QUERY_PREFIX, UPDATE_PREFIX
from training.examples import Example, list_related_pairs, load_examples
from training.public_text import DATA_DIRECTORY

_THRESHOLDS = (0.3, 0.5, 0.7, 0.9)
_NEIGHBOR_COUNT = 3
_DIRECTORY_TYPE = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.option("--clones", "clones_directory", type=_DIRECTORY_TYPE, default=DATA_DIRECTORY.with_name("clones"))
@click.option("--output", "output_directory", type=_DIRECTORY_TYPE, default=DATA_DIRECTORY.with_name("output"))
def evaluate_model(clones_directory: Path, output_directory: Path) -> None:
    """Print a Markdown table of true and false positives at each threshold, and the recall of retrieval."""
    inference = Inference(get_model_directory(), output_directory / "inference.db")
    tokenizer = DerivedArrays(inference.model_directory).load_tokenizer()
    examples = [example for example in load_examples(tokenizer, clones_directory) if example.is_held_out]
    passages = [example for example in examples if example.task == "durability"]
    pairs = [example for example in examples if example.is_reversible and example.texts[0] < example.texts[1]]
    relations = inference.score_relations([(example.texts[0], example.texts[1]) for example in pairs])
    click.echo(f"| Class | Text | Positives | Negatives | AUC | {' | '.join(f'Above {t}' for t in _THRESHOLDS)} |")
    click.echo("|---" * (5 + len(_THRESHOLDS)) + "|")
    _print_rows("Durable", passages, 1, inference.score_durability([example.texts[0] for example in passages]))
    _print_rows("Entailment", pairs, 0, [scores.entailment for scores in relations])
    _print_rows("Contradiction", pairs, 2, [scores.contradiction for scores in relations])
    for name, prefix, class_index in (("Answers a query", QUERY_PREFIX, 0), ("Ends an item", UPDATE_PREFIX, 2)):
        selected = [example for example in examples if example.prefix == prefix]
        relations = inference.score_relations([(example.texts[0], example.texts[1]) for example in selected])
        _print_rows(name, selected, class_index, [r.contradiction if class_index else r.entailment for r in relations])
    _print_recall(inference, pairs)


def _print_rows(name: str, examples: Sequence[Example], class_index: int, scores: Sequence[float]) -> None:
    """Print a row for real and for written text. Borderline examples count as neither positive nor negative."""
    shares = np.array([example.target[class_index] for example in examples])
    is_real = np.array([example.is_real for example in examples])
    for source, selected in (("real", is_real), ("written", ~is_real)):
        if not selected.any():
            continue
        positives, negatives = (np.array(scores)[selected & (shares == share)] for share in (1, 0))
        area = (positives[:, None] > negatives).mean()
        counts = " | ".join(f"{(positives > t).sum()} / {(negatives > t).sum()}" for t in _THRESHOLDS)
        click.echo(f"| {name} | {source} | {len(positives)} | {len(negatives)} | {area:.3f} | {counts} |")


def _print_recall(inference: Inference, examples: Sequence[Example]) -> None:
    """Search for one side of each related pair among the distinct other sides of all related pairs."""
    pairs = list(dict(list_related_pairs(examples)).items())
    candidates = sorted({candidate for _, candidate in pairs})
    rankings = inference.find_neighbors([query for query, _ in pairs], candidates, _NEIGHBOR_COUNT)
    found_count = sum(
        expected in (candidates[neighbor.index] for neighbor in ranking)
        for (_, expected), ranking in zip(pairs, rankings, strict=True)
    )
    click.echo(f"\nRecall at {_NEIGHBOR_COUNT} among {len(candidates)} statements: {found_count} of {len(pairs)}")


if __name__ == "__main__":
    evaluate_model()
