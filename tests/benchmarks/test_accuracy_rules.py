import pytest

from benchmarks.accuracy_rules import score_cases

MIN_PRECISION = 0.94
MIN_RECALL = 0.82
MAX_CHINESE_RECALL_GAP = 0.1


@pytest.mark.model
def test_scores_on_the_labelled_cases_do_not_regress(home, model_directory):
    scores = score_cases(home)
    assert scores.groups["total"].precision >= MIN_PRECISION
    assert scores.groups["total"].recall >= MIN_RECALL
    assert scores.groups["language zh"].recall >= scores.groups["language en"].recall - MAX_CHINESE_RECALL_GAP
    assert scores.wrong_side_count == 0
