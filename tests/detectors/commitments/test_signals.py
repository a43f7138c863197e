import pytest

from threadkeeper.detectors.commitments.signals import ExchangeWording

LONG_REPLY = "The handler was not bound. " * 30


def score_request(text, reply=LONG_REPLY):
    return ExchangeWording(text, reply, is_save_requested=False).score_request(text, 0.5)


@pytest.mark.parametrize(
    ("stronger", "weaker"),
    [
        ("From now on use uv.", "Use uv."),
        ("Make a rule that we use uv.", "Make a firewall rule for port 80."),
        ("We switched to uv.", "Switch to uv."),
        ("Never skip the linter.", "Never skip the linter in this task."),
        ("Never deploy on Fridays.", "I'm never deploying on Fridays."),
        ("Always use uv.", "Always use uv?"),
        ("以后用 uv", "升级以后用不了"),
        ("以后优化 SQL", "以后再说 SQL"),
    ],
)
def test_the_wording_orders_texts_with_the_same_probability(stronger, weaker):
    assert score_request(stronger) > score_request(weaker)


def test_an_acknowledgement_outweighs_a_report_of_work():
    assert score_request("Use uv.", "Understood.") > score_request("Use uv.", "Installed.") > score_request("Use uv.")


@pytest.mark.parametrize("reply", ["Done. From now on it retries.", "Next time you can rebase first."])
def test_a_report_or_advice_scores_below_a_promise(reply):
    scores = [
        ExchangeWording("It failed.", text, is_save_requested=False).score_promise(text, 0.5)
        for text in (reply, "From now on I'll rebase first.")
    ]
    assert scores[0] < scores[1]
