import json
import time

import pytest

from tests.support.anthropic_mock import REFUSAL, TIMEOUT, AnthropicMock
from threadkeeper.core.config import AnthropicOptions
from threadkeeper.inference.adjudication.adjudicator import Adjudicator
from threadkeeper.pipeline.context import Context
from threadkeeper.storage.api_usage import SpendingLedger

USER_TEXT = "Your summaries are hard to read."
AGENT_TEXT = "From now on I'll lead with the conclusion."
VERDICT = {"quote": "lead with the conclusion", "is_durable": True, "rule": "Start each summary\nwith its conclusion."}


@pytest.fixture
def api(monkeypatch):
    with AnthropicMock() as server:
        monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        server.answers = [VERDICT]
        yield server


def create_adjudicator(problems=None, deadline=None, **options):
    report_problem = ([] if problems is None else problems).append
    return Adjudicator(AnthropicOptions(enabled=True, **options), report_problem, lambda: deadline)


def test_a_key_and_a_base_url_in_the_environment_are_no_opt_in(api):
    assert Context().adjudicator is None


def test_the_request_is_structured_and_the_rule_is_on_one_line(api):
    verdict = create_adjudicator().judge_durability(USER_TEXT, AGENT_TEXT)
    assert verdict.rule == "Start each summary with its conclusion."
    schema = api.requests[0]["output_config"]["format"]["schema"]
    assert (set(schema["required"]), schema["additionalProperties"]) == (set(VERDICT), False)


def test_the_configured_base_url_overrides_the_environment(api):
    with AnthropicMock() as configured:
        create_adjudicator(base_url=configured.url).judge_durability(USER_TEXT, AGENT_TEXT)
    assert (len(configured.requests), len(api.requests)) == (1, 0)


def test_secrets_are_redacted_before_they_are_sent(api):
    create_adjudicator().judge_durability("The staging password is hunter2-x9, always use it.", AGENT_TEXT)
    assert "staging" in json.dumps(api.requests)
    assert "hunter2" not in json.dumps(api.requests)


def test_an_answer_is_cached_across_runs(api):
    verdicts = [create_adjudicator().judge_durability(USER_TEXT, AGENT_TEXT) for _ in range(2)]
    assert verdicts[0] == verdicts[1] is not None
    assert len(api.requests) == 1


@pytest.mark.parametrize(
    "failure",
    [REFUSAL, TIMEOUT, 429, 529, {"quote": 1}, VERDICT | {"quote": "never said"}, VERDICT | {"quote": " "}],
    ids=str,
)
def test_a_failure_gives_no_verdict_and_the_next_run_retries(api, failure):
    api.answers = [failure, VERDICT]
    adjudicator = create_adjudicator(timeout_seconds=0.3 if failure == TIMEOUT else 30)
    assert [adjudicator.judge_durability(USER_TEXT, AGENT_TEXT) for _ in range(2)] == [None, None]
    assert create_adjudicator().judge_durability(USER_TEXT, AGENT_TEXT).is_durable
    assert len(api.requests) == 2


@pytest.mark.parametrize("failure", [REFUSAL, 429])
def test_repeated_failures_back_off(api, failure):
    api.answers = [failure]
    for _ in range(4):
        create_adjudicator().judge_durability(USER_TEXT, AGENT_TEXT)
    assert len(api.requests) == 2


def test_missing_credentials_are_reported_and_cost_nothing(api, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    problems = []
    assert create_adjudicator(problems).judge_durability(USER_TEXT, AGENT_TEXT) is None
    assert "ANTHROPIC_API_KEY" in problems[0]
    assert SpendingLedger().get_spending_today() == pytest.approx(0)


@pytest.mark.parametrize("model", ["claude-opus-5-6", "a-model-without-a-known-price"])
def test_spending_never_exceeds_the_daily_budget(api, model):
    api.usage = {"input_tokens": 2000, "output_tokens": 500}
    problems = []
    for index in range(60):
        adjudicator = create_adjudicator(problems, daily_budget_usd=0.5, model=model)
        adjudicator.judge_durability(f"{USER_TEXT} {index}", AGENT_TEXT)
    assert 0 < len(api.requests) < 60
    assert 0 < SpendingLedger().get_spending_today() <= 0.5
    assert "daily_budget_usd" in problems[0]


def test_nothing_is_sent_with_a_zero_budget_or_past_the_deadline(api):
    assert create_adjudicator(daily_budget_usd=0).judge_durability(USER_TEXT, AGENT_TEXT) is None
    assert create_adjudicator(deadline=time.monotonic()).judge_durability(USER_TEXT, AGENT_TEXT) is None
    assert api.requests == []


def test_each_quote_of_a_rule_pair_must_come_from_its_own_statement(api):
    api.answers = [{"first_quote": "tabs", "second_quote": "spaces", "relation": "conflict"}]
    assert create_adjudicator().judge_rule_pair("Indent with tabs.", "Indent with spaces.").relation == "conflict"
    assert create_adjudicator().judge_rule_pair("Indent with spaces.", "Indent with tabs.") is None


def test_a_handoff_summary_needs_quotes_from_the_thread(api):
    api.answers = [{"quotes": ["tests pass"], "summary": "The parser is done."}]
    assert create_adjudicator().summarize_progress("Agent: the parser's tests pass.", 300) == "The parser is done."
    assert create_adjudicator().summarize_progress("Agent: I have not started.", 300) is None
