import pytest

from threadkeeper.core.commitments import Commitment, Occurrence
from threadkeeper.core.instructions import InstructionFile
from threadkeeper.core.markdown.statements import parse_statements
from threadkeeper.detectors.commitments.assessment import Assessor

RULE = "Reply in one paragraph."


@pytest.mark.parametrize(
    ("file_options", "is_group", "expected_state"),
    [
        ({}, True, "persisted"),
        ({"is_owner_only": True}, False, "persisted"),
        ({"is_owner_only": True}, True, "open"),
        ({"unloaded_ranges": ((1, 1),)}, False, "open"),
    ],
)
def test_only_text_that_loads_in_the_commitments_chat_persists_it(file_options, is_group, expected_state):
    file = InstructionFile(path="/MEMORY.md", text=f"- {RULE}\n", layer="memory", runtimes=("codex",), **file_options)
    occurrence = Occurrence(
        request_id="request",
        runtime="codex",
        thread_id="thread",
        timestamp=1,
        kind="instruction",
        confidence=1,
        sentences=(RULE,),
        citations=(),
        is_group=is_group,
    )
    commitment = Commitment(
        id="a", finding_id="a2aaa", family_id="a", project="/", principal="local", occurrences=(occurrence,)
    )
    assessor = Assessor([file], parse_statements(file), ("codex",), lambda _: None, None)
    assert [assessment.state for assessment in assessor.assess_commitments([commitment], [])] == [expected_state]
