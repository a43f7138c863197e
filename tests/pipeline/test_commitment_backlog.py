import shutil
import time

import pytest

from tests.support.commitments import ScriptedInference, check_commitments, create_context
from tests.support.transcripts import ClaudeCodeThread
from threadkeeper.core.directories import get_cache_directory, get_data_directory
from threadkeeper.pipeline.commitment_backlog import BATCH_SIZE, MIN_BATCH_SIZE, Backlog
from threadkeeper.pipeline.commitments import update_commitments
from threadkeeper.pipeline.threads.indexing import index_messages
from threadkeeper.pipeline.threads.loading import load_threads
from threadkeeper.storage.commitments import CommitmentStore

RULE = "From now on use pnpm."


@pytest.fixture
def inference():
    return ScriptedInference({"pnpm": "manager=pnpm", "tabs": "indent=tabs"})


def get_backlog_size(workspace, inference):
    context = create_context(inference)
    threads = load_threads(context, [str(workspace)])
    index_messages(context, threads)
    return Backlog(context, threads).count_exchanges()


def test_an_exchange_is_classified_once_even_if_the_index_is_rebuilt(workspace, inference):
    ClaudeCodeThread(workspace).add_exchange(RULE)
    findings = check_commitments(workspace, inference)
    inference.scored_texts.clear()
    assert check_commitments(workspace, inference) == findings
    shutil.rmtree(get_cache_directory())
    assert check_commitments(workspace, inference) == findings
    assert (len(findings), inference.scored_texts) == (1, [])


def test_a_commitment_outlives_its_thread_and_the_index(workspace, inference):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange(RULE)
    (finding,) = check_commitments(workspace, inference)
    thread.path.unlink()
    shutil.rmtree(get_cache_directory())
    assert check_commitments(workspace, inference) == [finding]


def test_exchanges_seen_without_the_model_are_classified_when_it_arrives(workspace, inference):
    ClaudeCodeThread(workspace).add_exchange(RULE)
    assert check_commitments(workspace) == []
    assert (get_backlog_size(workspace, None), get_backlog_size(workspace, inference)) == (0, 1)
    assert len(check_commitments(workspace, inference)) == 1
    assert get_backlog_size(workspace, inference) == 0


def test_a_new_model_version_classifies_again_and_keeps_the_ids(workspace, inference):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange(RULE)
    thread.add_exchange("Always indent with tabs.")
    ids = {finding.fix.text: finding.id for finding in check_commitments(workspace, inference)}
    (finding,) = check_commitments(workspace, ScriptedInference({"pnpm": "manager=pnpm"}, version="2"))
    assert (len(ids), finding.id) == (2, ids[RULE])


def test_an_interrupted_run_keeps_the_newest_results_and_marks_nothing_else(workspace, inference):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange("Always indent with tabs.")
    for index in range(BATCH_SIZE):
        thread.add_exchange(f"Rename module number {index}.")
    thread.add_exchange(RULE)
    inference.max_scored_count = 2 * MIN_BATCH_SIZE  # A passage and its whole exchange.
    context = create_context(inference)
    assert [finding.fix.text for finding in check_commitments(workspace, context=context)] == [RULE]
    assert context.has_pending_work
    assert get_backlog_size(workspace, inference) == BATCH_SIZE + 2 - MIN_BATCH_SIZE
    inference.max_scored_count = None
    assert len(check_commitments(workspace, inference)) == 2


def test_nothing_is_classified_past_the_deadline(workspace, inference):
    ClaudeCodeThread(workspace).add_exchange(RULE)
    context = create_context(inference)
    threads = load_threads(context, [str(workspace)])
    index_messages(context, threads)
    context.deadline = time.monotonic() - 1
    update_commitments(context, threads)
    assert context.has_pending_work
    assert Backlog(context, threads).count_exchanges() == 1


def test_a_reply_that_arrives_later_joins_its_exchange(workspace, inference):
    thread = ClaudeCodeThread(workspace)
    thread.add_user_message(RULE)
    (first,) = check_commitments(workspace, inference)
    thread.add_reply("From now on I'll run pnpm.")
    (second,) = check_commitments(workspace, inference)
    assert (second.id, len(second.evidence), second.details["occurrence_count"]) == (first.id, 2, 1)


def test_a_fork_does_not_duplicate_a_commitment(workspace, inference):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange(RULE)
    check_commitments(workspace, inference)
    fork = ClaudeCodeThread(workspace)
    fork.path.write_text(thread.path.read_text(encoding="utf-8").replace(thread.id, fork.id), encoding="utf-8")
    (finding,) = check_commitments(workspace, inference)
    assert len(finding.evidence) == 1


def test_a_commitment_on_an_abandoned_branch_goes_away(workspace, inference):
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange("Hello there.")
    line = thread.add_exchange(RULE)
    assert len(check_commitments(workspace, inference)) == 1
    thread.rewind_to(line)
    thread.add_exchange("Rename the module.")
    assert check_commitments(workspace, inference) == []


def test_a_forgotten_commitment_loses_its_text_and_is_never_relearned(workspace, inference, home):
    ClaudeCodeThread(workspace).add_exchange(RULE)
    (finding,) = check_commitments(workspace, inference)
    store = CommitmentStore()
    store.set_state(finding.fix.commitment_ids, "forgotten")
    assert not any(b"pnpm" in path.read_bytes() for path in (home / get_data_directory()).glob("commitments.db*"))
    store.set_state(finding.fix.commitment_ids, "open")
    ClaudeCodeThread(workspace, age_seconds=86_400).add_exchange(RULE)
    inference.version = "2"
    assert check_commitments(workspace, inference) == []
    assert store.list_projects() == []
