import pytest

from threadkeeper.runtimes.shared.instructions.front_matter import MAX_EXPANDED_GLOBS, parse_front_matter, parse_globs


@pytest.mark.parametrize(
    "field",
    [
        "paths: *.ts,src/",
        'paths: "*.ts, ./src/**" # Comment',
        "paths: ['*.ts', \"src/**\"]",
        "paths: [\n  '*.ts',\n  'src/**'\n]",
        "paths:\n  # Comment\n  - '**/*.ts'\n  - src/**\nother: x",
        "paths:\n- '{*.ts,src/**}'",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_notation_gives_the_same_globs(field, newline):
    globs = parse_globs(parse_front_matter(f"---\n{field}\n---\nBody".replace("\n", newline))["paths"])
    assert [glob.replace("**/src/", "src/") for glob in globs] == ["**/*.ts", "src/**"]


@pytest.mark.parametrize("value", ["", "[]", "**", "**/*", "*", "a.py, **"])
def test_globs_that_match_everything_are_no_scope(value):
    assert parse_globs(value) == ()


def test_front_matter_must_start_the_file_and_be_closed():
    assert parse_front_matter("Text\n---\na: b\n---\n") == parse_front_matter("---\na: b\n") == {}


def test_brace_expansion_is_bounded():
    assert len(parse_globs("{a,b}" * 40)) == MAX_EXPANDED_GLOBS
