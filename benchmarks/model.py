"""Times the local model on one thread: `python -m benchmarks.model`, after `threadkeeper model download`.

Figures are CPU time and peak resident memory, which need a POSIX system.
"""

import os
import random
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from threadkeeper.core.paths import get_model_directory
from threadkeeper.inference.cache import InferenceCache
from threadkeeper.inference.engine import Inference

INPUT_COUNT = 50
CANDIDATE_COUNT = 10_000
DATA_PATH = Path(__file__).parents[1] / "training" / "data" / "pairs_en.tsv"


def print_usage(description: str, function: Callable[[], object], input_count: int = 1) -> None:
    start_time = time.process_time()
    function()
    milliseconds = (time.process_time() - start_time) * 1000 / input_count
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{description:48} {milliseconds:6.1f} ms {peak_bytes / 1e6:4.0f} MB")


def run_benchmark(cache_path: Path) -> None:
    rows = [line.split("\t") for line in DATA_PATH.read_text(encoding="utf-8").splitlines()]
    generator = random.Random(0)
    pairs = [(first, second) for *_, first, second in generator.sample(rows, INPUT_COUNT)]
    passages, statements = [" ".join(pair) for pair in pairs], [first for first, _ in pairs]
    inference = Inference(get_model_directory(), cache_path, thread_count=1)
    print_usage("Import, load and score one passage", lambda: inference.score_durability(["Always use tabs."]))
    inference.score_relations([("Use tabs.", "Use spaces.")])
    print_usage("Durability, per passage of two statements", lambda: inference.score_durability(passages), INPUT_COUNT)
    print_usage("Relation, per pair", lambda: inference.score_relations(pairs), INPUT_COUNT)
    print_usage("Embedding, per statement", lambda: inference.embed_texts(statements), INPUT_COUNT)
    print_usage("The longest inputs", lambda: inference.score_relations([(p * 9, p) for p in passages[:5]]), 5)

    # The values of the embeddings do not affect the time of a search, so one is stored for every candidate.
    candidates = [f"{generator.choice(rows)[2]} {number}" for number in range(CANDIDATE_COUNT)]
    cache = InferenceCache(cache_path, inference.version)
    embedding = inference.embed_texts(statements[:1]).astype("<f2").tobytes()
    cache.write_results({cache.compute_key("embedding", (text,)): embedding for text in candidates})
    cache.close()
    print_usage(
        f"Search of {CANDIDATE_COUNT:,} cached candidates",
        lambda: inference.find_neighbors(statements[:1], candidates, 10),
    )


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as directory:
        run_benchmark(Path(directory, "inference.db"))
