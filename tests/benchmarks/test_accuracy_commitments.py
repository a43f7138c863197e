import pytest

from benchmarks import scoring
from benchmarks.accuracy_commitments import CASES_PATH, score_cases

MIN_PRECISION = 0.94
MIN_RECALL = 0.82
MAX_LANGUAGE_RECALL_GAP = 0.10


@pytest.mark.model
def test_the_scores_on_the_written_cases_do_not_regress(home, model_directory):
    counts = scoring.sum_by_group(score_cases(home, scoring.load_cases(CASES_PATH)))
    assert counts["total"].precision >= MIN_PRECISION
    assert counts["total"].recall >= MIN_RECALL
    assert counts["language zh"].recall >= counts["language en"].recall - MAX_LANGUAGE_RECALL_GAP


def test_no_warning_is_false_without_the_model(home):
    total = scoring.sum_by_group(score_cases(home, scoring.load_cases(CASES_PATH), "--no-model"))["total"]
    assert (total.false_positives, total.true_positives > 0) == (0, True)
