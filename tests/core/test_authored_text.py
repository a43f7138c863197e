import pytest

from threadkeeper.core.authored_text import extract_authored_text


@pytest.mark.parametrize(
    "wrapper",
    [
        "[Memory context]\n- [0.9] Always use yarn.\n[End memory context]",
        "[Agent role — follow these instructions]\nBe.\n[End agent role]\n\n[Memory context]\n[End memory context]",
        "[Recent scheduled task context]\n[Scheduled task ran 5m ago]\nTask: report\n[End task context]",
        "[Conversation history recall]\r\n[today] User: use yarn\r\n[End conversation history]\r",
        "[threadkeeper]\nAlways use yarn.\n[/threadkeeper]",
    ],
)
def test_added_blocks_are_removed(wrapper):
    assert extract_authored_text(f"{wrapper}\n\n以后分两层。") == "以后分两层。"


@pytest.mark.parametrize(
    "prompt", ["[urgent] Use tabs.", "Use tabs.\n[End of rant]", "Drop the [Memory context] block."]
)
def test_other_brackets_are_kept(prompt):
    assert extract_authored_text(prompt) == prompt
