import random

import pytest
from unidiff import PatchSet

from threadkeeper.core.errors import ConflictError
from threadkeeper.core.patches import apply_inverse_patch, format_unified_diff
from threadkeeper.core.text_files import FileEdit

REMOVAL = FileEdit("rules.md", b"- a\n- b\n- c\n", b"- a\n- c\n")
ADDITION = FileEdit("rules.md", b"- a\n", b"- a\n- b\n")
CREATION = FileEdit("rules.md", None, b"- a\n")


@pytest.mark.parametrize(
    ("edit", "current", "expected"),
    [
        (REMOVAL, b"# Title\n- a\n- c\n- d\n", b"# Title\n- a\n- b\n- c\n- d\n"),
        (REMOVAL, b"- a\r\n- c\r\n", b"- a\r\n- b\r\n- c\r\n"),
        (REMOVAL, b"\xef\xbb\xbf- a\n- c", b"\xef\xbb\xbf- a\n- b\n- c"),
        (REMOVAL, b"- a\n- b\n- c\n- d\n", b"- a\n- b\n- c\n- d\n"),
        (ADDITION, b"- a\n- b\n- later\n", b"- a\n- later\n"),
        (CREATION, b"- a\n- later\n", b"- later\n"),
        (CREATION, b"- a\n", None),
        (CREATION, None, None),
    ],
)
def test_inverse_patch_preserves_later_edits(edit, current, expected):
    assert apply_inverse_patch(edit, current) == expected


@pytest.mark.parametrize(
    ("edit", "current"), [(ADDITION, b"- a\n- b, reworded\n"), (REMOVAL, b"Rewritten.\n"), (REMOVAL, None)]
)
def test_inverse_patch_refuses_a_conflict(edit, current):
    with pytest.raises(ConflictError, match=r"rules\.md"):
        apply_inverse_patch(edit, current)


@pytest.mark.parametrize("seed", range(30))
def test_inverse_patch_commutes_with_a_distant_edit(seed):
    generator = random.Random(seed)
    ending = generator.choice([b"\n", b"\r\n"])
    before = [f"- 规则 {number}".encode() + ending for number in range(12)]
    after = before.copy()
    start = generator.randrange(1, 10)
    after[start : start + generator.randrange(3)] = [b"- new" + ending] * generator.randrange(2)
    header, footer = b"# Added" + ending, b"- appended" + ending
    edit = FileEdit("rules.md", b"".join(before), b"".join(after))
    assert apply_inverse_patch(edit, header + edit.after + footer) == header + edit.before + footer


def test_diff_of_an_unterminated_line_parses():
    patches = PatchSet(format_unified_diff(FileEdit("rules.md", b"- a", b"- a\n- b")))
    assert (patches.added, patches.removed) == (2, 1)


def test_diff_is_redacted():
    assert "hunter2" not in format_unified_diff(
        FileEdit("rules.md", b"password: hunter2\n", b"password: hunter2\n- b\n")
    )
