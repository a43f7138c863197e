import random

import pytest

from tests.support.markdown import generate_markdown, parse_text
from threadkeeper.core.errors import ConflictError, ThreadkeeperError
from threadkeeper.core.markdown.editing import append_rule, remove_statement, replace_statement


def find_statement(text, word="npm"):
    return next(statement for statement in parse_text(text) if word in statement.text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- A.\n- Use npm.\n- B.\n", "- A.\n- B.\n"),
        ("- A.\r\n- Use npm.", "- A."),
        ("- Use npm. B.\n", "- B.\n"),
        ("- A. Use npm.\n", "- A.\n"),
        ("A. Use npm. B.\n", "A. B.\n"),
        ("甲。用 npm。乙。\n", "甲。乙。\n"),
        ("> A.\n> Use npm.\n> B.\n", "> A.\n> B.\n"),
        ("A. Use\nnpm. B.\n", "A. B.\n"),
        ("A.\n\nUse npm.\n\nB.\n", "A.\n\nB.\n"),
        ("A.\n\nUse npm.\n", "A.\n"),
        ("1. A.\n2. Use npm.\n3. B.\n", "1. A.\n3. B.\n"),
        ("Steps:\n1. Use npm.\n2. B.\n", "Steps:\n\n2. B.\n"),
        ("- A.\n- Use npm.\n  - B.\n    - C.\n- D.\n", "- A.\n- B.\n  - C.\n- D.\n"),
        ("- Use npm.\n\n  B.\n", "- B.\n"),
        ("- [ ] Use npm.\n- [x] B.\n", "- [x] B.\n"),
        ("- **Tools**: use npm. B.\n", "- **Tools**: B.\n"),
        ("**Use npm. B.**\n", "**B.**\n"),
        ("**A. Use npm.** B.\n", "**A.** B.\n"),
        ("| T |\n|---|\n| npm |\n| git |\n", "| T |\n|---|\n| git |\n"),
        ("Never:\n- A\n\nUse npm.\n\n- B\n", "Never:\n- A\n\n<!-- -->\n\n- B\n"),
        ("<!-- status: active -->\n- Use npm.\n- B.\n", "- B.\n"),
    ],
)
def test_removal_deletes_only_the_statement(text, expected):
    assert remove_statement(text, find_statement(text)) == expected


def test_removal_finds_a_moved_statement_and_refuses_a_changed_one():
    statement = find_statement("- Use npm.\n")
    assert remove_statement("- A.\n- Use npm.\n", statement) == "- A.\n"
    with pytest.raises(ConflictError):
        remove_statement("- Use pnpm.\n", statement)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("* A.\r\n* Use npm.\r\n", "* A.\r\n* Use pnpm\r\n"),
        ("Use npm. B.\n", "Use pnpm. B.\n"),
        ("Never:\n- use npm\n- push\n", "Never:\n- push\n\n## General rules\n\n- Use pnpm\n"),
    ],
)
def test_replacement_keeps_the_meaning_of_the_new_rule(text, expected):
    assert replace_statement(text, find_statement(text), "Use pnpm") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "- R.\n"),
        ("# Shop\r\n\r\n* A.\r\n", "# Shop\r\n\r\n* A.\r\n* R.\r\n"),
        ("- A.", "- A.\n- R."),
        ("1. A.\n2. B.\n", "1. A.\n2. B.\n3. R.\n"),
        ("- A.\n\n- B.\n  - C.\n", "- A.\n\n- B.\n  - C.\n\n- R.\n"),
        ("Text.\n", "Text.\n\n- R.\n"),
        ("# Shop\n- A.\n## Backend\n- B.\n", "# Shop\n- A.\n- R.\n## Backend\n- B.\n"),
        ("## Backend\n+ B.\n", "## Backend\n+ B.\n\n## General rules\n\n+ R.\n"),
        ("## 已废弃\n- 用旧工具\n", "## 已废弃\n- 用旧工具\n\n## 通用规则\n\n- R.\n"),
        ("# Shop\n\n```sh\nmake\n", "# Shop\n\n- R.\n\n\n```sh\nmake\n"),
        ("<!-- BEGIN x -->\n- A.\n<!-- END x -->\n", "<!-- BEGIN x -->\n- A.\n<!-- END x -->\n\n- R.\n"),
        ("---\nname: a\n---\n", "---\nname: a\n---\n\n- R.\n"),
    ],
)
def test_new_rule_follows_the_style_of_the_file(text, expected):
    assert append_rule(text, "R.") == expected


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("Read @~/.ssh/config first.", "Read `@~/.ssh/config` first."),
        ("Mail a@b.invalid and use `@types/node`.", "Mail a@b.invalid and use `@types/node`."),
        ("# Title\n\n- next", "\\# Title - next"),
        ("Hide <!-- this", "Hide &lt;!-- this"),
        ("```sh", "\\`\\`\\`sh"),
        ("- 1. First", "1\\. First"),
    ],
)
def test_new_rule_stays_text(rule, expected):
    assert append_rule("", rule) == f"- {expected}\n"


def test_empty_rule_is_refused():
    with pytest.raises(ThreadkeeperError, match="--text"):
        append_rule("", " - ")


@pytest.mark.parametrize("seed", range(40))
def test_edits_preserve_other_statements_and_line_endings(seed):
    generator = random.Random(seed)
    text = generate_markdown(generator).replace("\n", "\r\n")
    statements = parse_text(text)

    def collect_texts(others):
        return [other.text.replace("**Label**: ", "") for other in others]

    for statement in statements:
        result = remove_statement(text, statement)
        assert collect_texts(parse_text(result)) == collect_texts(other for other in statements if other != statement)
        assert "\n" not in result.replace("\r\n", "")
        assert not result or result.endswith("\n") == text.endswith("\n")

    appended = append_rule(text, "Be brief.")
    added = find_statement(appended, "Be brief.")
    assert not (added.lead_ins or added.is_obsolete or added.is_example or "Backend" in added.headings)
    assert collect_texts(other for other in parse_text(appended) if other != added) == collect_texts(statements)
