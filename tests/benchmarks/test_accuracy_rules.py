import pytest

from benchmarks.accuracy_rules import score_cases

MIN_PRECISION = 0.9
MIN_RECALL = 0.35


@pytest.mark.model
def test_scores_on_the_labelled_cases_do_not_regress(home, model_directory):
    scores = score_cases(home)
    assert scores.groups["odd IDs"].precision >= MIN_PRECISION
    assert scores.groups["odd IDs"].recall >= MIN_RECALL
    assert scores.wrong_side_count == 0
