from tests.support.anthropic_mock import AnthropicMock
from tests.support.commitments import create_context
from tests.support.transcripts import ClaudeCodeThread
from threadkeeper.actions.rotation.content import read_handoff_content
from threadkeeper.core.config import AnthropicOptions, UserConfig
from threadkeeper.pipeline.threads.indexing import index_messages
from threadkeeper.pipeline.threads.loading import load_threads


def test_the_back_end_replaces_the_summary_and_a_failure_keeps_it(workspace, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key")
    thread = ClaudeCodeThread(workspace)
    thread.add_exchange("Start the parser.")
    thread.add_compaction("The parser is half written.")
    thread.add_exchange("Finish the parser.", "Its tests pass.")
    summaries = []
    with AnthropicMock() as api:
        api.answers = [429, {"quotes": ["Its tests pass."], "summary": "The parser is done."}]
        for _ in range(2):
            context = create_context()
            context.config = UserConfig(anthropic=AnthropicOptions(enabled=True, base_url=api.url))
            threads = load_threads(context, [str(workspace)])
            index_messages(context, threads)
            summaries.append(read_handoff_content(context, threads[0], threads).summary)
    assert summaries == ["The parser is half written.", "The parser is done."]
