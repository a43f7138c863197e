import random

import pytest

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.text_files import build_text_edit, decode_text


def edit_content(content, transform):
    return build_text_edit("rules.md", content, transform(decode_text("rules.md", content))).after


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"\xef\xbb\xbfa\rb\rc", b"\xef\xbb\xbfa\rx\ry\rc"),
        (b"a\rb\rc\n", b"a\rx\ry\rc\n"),
        (b"a\rb\nc\r\nd\n", b"a\rx\ny\nc\r\nd\n"),
    ],
)
def test_new_lines_get_the_usual_ending_and_other_lines_keep_theirs(content, expected):
    assert edit_content(content, lambda text: text.replace("b\n", "x\ny\n")) == expected


def test_any_mix_of_line_endings_survives_an_edit():
    generator = random.Random(1)
    for _ in range(500):
        content = "".join(generator.choices(["a", "b", "中", "\r", "\n", "\r\n"], k=12)).encode()
        assert edit_content(content, lambda text: text) == content
        lines = decode_text("rules.md", content).splitlines(keepends=True)
        lines[generator.randrange(len(lines))] = generator.choice(["", "\n", "new\n"])
        edited = build_text_edit("rules.md", content, "".join(lines)).after
        assert decode_text("rules.md", edited).splitlines() == "".join(lines).splitlines()


@pytest.mark.parametrize("prefix", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_invalid_byte_is_reported_with_its_line(prefix, ending):
    with pytest.raises(UnreadableFileError, match="line 3 "):
        decode_text("rules.md", prefix + ending.join([b"a", b"b", b"\xff"]))
