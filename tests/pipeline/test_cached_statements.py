import random

import pytest

from tests.support.markdown import generate_markdown
from tests.support.rules import build_file
from threadkeeper.core.markdown import statements
from threadkeeper.core.paths import get_cache_path
from threadkeeper.pipeline.cached_statements import load_statements
from threadkeeper.storage.result_cache import ResultCache

TOKEN = "ghp_" + "a1B2" * 9


def test_unchanged_file_is_not_parsed_again(monkeypatch):
    cache, generator = ResultCache(), random.Random(1)
    files = [build_file(generate_markdown(generator), f"{index}.md") for index in range(20)]
    expected = list(map(statements.parse_statements, files))
    assert [load_statements(file, cache) for file in files] == expected
    monkeypatch.delattr(statements, "parse_statements")
    assert [load_statements(file, cache) for file in files] == expected


@pytest.mark.parametrize(
    "template", ["- Use {}.", "# {}\n- Use it.", "- {}\n  - Use it.", "- Use it. <!-- {} -->", "- Use ~~x~~ {}."]
)
def test_secret_is_returned_and_not_stored(template):
    cache, file = ResultCache(), build_file(template.format(TOKEN))
    assert load_statements(file, cache) == load_statements(file, cache) == statements.parse_statements(file)
    assert not any(TOKEN.encode() in path.read_bytes() for path in get_cache_path().glob("*.db*"))
