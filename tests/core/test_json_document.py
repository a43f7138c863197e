import json
import random

import pytest

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.json_document import JsonDocument, plan_json_edit

JSON5_TEXT = """// settings
{
  unquoted: 'it\\'s "x"', /* block */
  "list": [0x10, +1, .5,], // trailing
  "url": "http://example.invalid" // last
}
"""


def generate_value(generator, depth):
    kind = generator.randrange(4 if depth else 2)
    if kind < 2:
        return generator.choice([None, True, 1.5, -3, "a//b", '中"文'])
    values = [generate_value(generator, depth - 1) for _ in range(generator.randrange(3))]
    return values if kind == 2 else {f"key{index}": value for index, value in enumerate(values)}


def list_containers(value, keys=()):
    if isinstance(value, dict | list):
        yield keys, value
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from list_containers(child, (*keys, key))


@pytest.mark.parametrize("seed", range(200))
def test_removing_an_added_value_restores_the_text(seed):
    generator = random.Random(seed)
    value = {f"key{index}": generate_value(generator, 3) for index in range(generator.randrange(3))}
    text = json.dumps(value, indent=generator.choice([None, 0, 2, 4, "\t"])) + generator.choice(["", "\n"])
    text = text.replace("{}", generator.choice(["{}", "{ }", "{\n}"])).replace("\n", generator.choice(["\n", "\r\n"]))
    document = JsonDocument("settings.json", text)
    keys, container = generator.choice(list(list_containers(value)))
    if isinstance(container, dict):
        added_keys = (*keys, "new", "nested")
        document.set_value(added_keys, [1])
        container["new"] = {"nested": [1]}
    else:
        added_keys = (*keys, len(container))
        document.append_value(keys, {"a": 1})
        container.append({"a": 1})
    assert json.loads(document.text) == document.value == value
    document.remove_value(added_keys, prune=True)
    assert document.text == text


def test_json5_is_parsed_only_on_request():
    document = JsonDocument("a.json", JSON5_TEXT, allow_json5=True)
    assert document.value == {"unquoted": 'it\'s "x"', "list": [16, 1, 0.5], "url": "http://example.invalid"}
    assert document.get_line(["url"]) == 5
    with pytest.raises(UnreadableFileError, match="line 1 is not valid JSON"):
        JsonDocument("a.json", JSON5_TEXT)


def test_comments_stay_with_their_members():
    document = JsonDocument("a.json", JSON5_TEXT, allow_json5=True)
    document.set_value(["new"], 1)
    document.append_value(["list"], 2)
    assert '"http://example.invalid", // last\n  "new": 1\n' in document.text
    document.remove_value(["new"])
    document.remove_value(["list", 3])
    assert document.text == JSON5_TEXT


def test_removal_does_not_move_a_bracket_into_a_comment():
    document = JsonDocument("a.json", '{"a": 1, // note\n "b": 2}', allow_json5=True)
    document.remove_value(["b"])
    assert document.value == {"a": 1}


@pytest.mark.parametrize("text", ['{"a": 1,}', '{"a" 1}', "{a: 1}", '{"a": 01}', "[1 2]", "{} x", '"\n"', "[" * 5000])
def test_invalid_json_is_refused(text):
    with pytest.raises(UnreadableFileError, match="not valid JSON"):
        JsonDocument("a.json", text)


def test_a_parent_of_the_wrong_type_is_refused():
    with pytest.raises(UnreadableFileError, match="hooks on line 1 must be an object"):
        JsonDocument("a.json", '{"hooks": []}').append_value(["hooks", "Stop"], 1)


@pytest.mark.parametrize("content", [None, b"", b"\r\n", b"{}", b"\xef\xbb\xbf{}\r\n", b'{"a": {"b": []}}'])
def test_pruning_restores_a_missing_blank_or_empty_file(home, content):
    path = home / "settings.json"
    if content is not None:
        path.write_bytes(content)
    [edit] = plan_json_edit(str(path), lambda document: document.append_value(["a", "b"], 1))
    assert json.loads(edit.after) == {"a": {"b": [1]}}
    path.write_bytes(edit.after)
    [edit] = plan_json_edit(str(path), lambda document: document.remove_value(["a", "b", 0], prune=True))
    assert edit.after == content
