import random

import pytest

from tests.support.markdown import generate_markdown, parse_text
from threadkeeper.core.instructions import InstructionFile
from threadkeeper.core.markdown.statements import parse_statements


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Use npm. Never push.\n", ["Use npm.", "Never push."]),
        ("- 用 npm。不要推送！\n", ["用 npm。", "不要推送！"]),
        ("Run `a. b` first, e.g. daily.\n", ["Run `a. b` first, e.g. daily."]),
        ("> Keep functions\n> short. Add tests.\n", ["Keep functions short.", "Add tests."]),
        ("Use npm\nIndent with tabs\n用中文回复\n", ["Use npm", "Indent with tabs", "用中文回复"]),
        ("- [ ] Run the tests\n", ["Run the tests"]),
        ("| Tool | Use |\n|---|---|\n| npm | installs |\n", ["| npm | installs |"]),
        ("---\npaths: src/**\n---\nUse npm.\n", ["Use npm."]),
        ("---\n- Use npm.\n---\n", ["Use npm."]),
        ("<!--\n- Use yarn.\n\n-->\nUse npm. <!-- Or yarn. -->\n", ["Use npm."]),
        ("Write `<!-- a -->` there.\n", ["Write `<!-- a -->` there."]),
        ("<rules>\n- Use npm.\n</rules>\n", ["Use npm."]),
        ("Use ~~npm~~ pnpm.\n", ["Use pnpm."]),
        ("```python\nx = 1\n```\n\n[docs]: https://example.invalid\n", []),
        ("\u3000\nUse npm.\n", ["Use npm."]),
    ],
)
def test_text_is_split_into_statements(text, expected):
    assert [statement.text for statement in parse_text(text)] == expected


def test_statement_keeps_its_lines_headings_and_lead_ins():
    text = "# Shop\r\n## API\r\nNever:\r\n- In tests\r\n  - call the\r\n    network\r\n\r\nUse npm.\r\n- Be brief\r\n"
    lead_in, parent, child, paragraph, item = parse_text(text)
    assert (child.line, child.end_line, text[child.start : child.end]) == (5, 6, "call the\r\n    network")
    assert (child.headings, child.lead_ins) == (("Shop", "API"), ("Never", "In tests"))
    assert lead_in.is_lead_in and parent.is_lead_in and not child.is_lead_in
    assert paragraph.lead_ins == item.lead_ins == ()


def test_label_applies_to_the_later_sentences_of_its_paragraph():
    assert parse_text("- **Android**: use Gradle. Target version 10.\n")[1].lead_ins == ("Android",)


@pytest.mark.parametrize(
    "text",
    [
        "- ~~Use npm.~~\n- Use pnpm.",
        "~~Use npm~~ Use pnpm.",
        "- [Superseded] Use npm.\n- Use pnpm.",
        "- Use npm (deprecated).\n- Use pnpm.",
        "- 【已废弃】用 npm\n- 用 pnpm",
        "## Old rules\n- Use npm.\n## Git history\n- Use pnpm.",
        "## 历史记录\n- 用 npm\n## 规则\n- 用 pnpm",
        "<!-- observed: 2026-01-02 | status: superseded -->\n- Use npm.\n<!-- status: active -->\n- Use pnpm.",
        "- Use npm. <!-- status: superseded -->\n- Use pnpm.",
        "<details><summary>Deprecated</summary>\n\n- Use npm.\n</details>\n\n- Use pnpm.",
    ],
)
def test_obsolete_mark_applies_to_its_statement_only(text):
    assert [statement.is_obsolete for statement in parse_text(text)] == [True, False]


@pytest.mark.parametrize(
    "text",
    [
        "- Bad: fixed stuff\n- Say why.",
        "### Examples\n- Add login\n### Rules\n- Say why.",
        "<bad-example>\nfixed stuff\n</bad-example>\nSay why.",
        "```sh\n# Install\n$ npm ci\n```\nSay why.",
    ],
)
def test_example_mark_applies_to_its_statement_only(text):
    assert [statement.is_example for statement in parse_text(text)] == [True, False]


def test_statement_in_an_unloaded_range_is_not_loaded():
    file = InstructionFile(path="/m", text="- a\n- b\n", layer="memory", runtimes=("codex",), unloaded_ranges=((2, 9),))
    assert [statement.is_loaded for statement in parse_statements(file)] == [True, False]


@pytest.mark.parametrize(
    "unit", ["<!--\n", "<!--", "`", "~~a ", "> ", "- ", "<a ", "<a>\n", "(", "*", "|a\n|-\n", "> # a\nb\n"]
)
def test_repeated_markup_is_parsed(unit):
    assert parse_text(f"Use npm.\n\n{unit * 5000}")[0].text == "Use npm."


@pytest.mark.parametrize("seed", range(40))
def test_offsets_are_ordered_and_independent_of_line_endings(seed):
    text = generate_markdown(random.Random(seed))
    statements = parse_text(text)
    offsets = [offset for statement in statements for offset in (statement.start, statement.end)]
    assert offsets == sorted(offsets)
    for statement in statements:
        assert text.count("\n", 0, statement.start) + 1 == statement.line
        assert text[statement.start : statement.end].endswith(statement.text[-3:])
    converted = parse_text(text.replace("\n", "\r\n"))
    assert [(other.text, other.line) for other in converted] == [(other.text, other.line) for other in statements]
