import json
import random
import tracemalloc

import pytest

from threadkeeper.runtimes.shared.transcripts import jsonl, long_lines
from threadkeeper.runtimes.shared.transcripts.jsonl import open_jsonl
from threadkeeper.runtimes.shared.transcripts.long_lines import LineCondenser


def read_lines(path):
    with open_jsonl(str(path)) as reader:
        return list(reader.read_lines()), reader


@pytest.mark.parametrize("seed", range(20))
def test_condensing_in_arbitrary_pieces_keeps_short_strings(seed):
    generator = random.Random(seed)
    texts = ["".join(generator.choices('ab "\\\n中😀u', k=generator.randrange(60))) for _ in range(20)]
    content = json.dumps({"texts": texts, "count": 1}, ensure_ascii=seed % 2 == 0).encode()
    condenser, position = LineCondenser(), 0
    while position < len(content):
        length = generator.randint(1, 9)
        condenser.add_piece(content[position : position + length])
        position += length
    assert condenser.get_content() == content


@pytest.mark.parametrize("filler", ["iVBORw0K", 'a "line"\n中'])
def test_a_long_line_is_read_in_bounded_memory(tmp_path, filler):
    path = tmp_path / "thread.jsonl"
    record = {"data": filler * (36_000_000 // len(json.dumps(filler))), "text": "Never push to main."}
    path.write_text(f'{{"a":1}}\n{json.dumps(record)}\n{{"b":2}}\n', encoding="utf-8")
    tracemalloc.start()
    lines, _ = read_lines(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [line.number for line in lines] == [1, 2, 3]
    assert sum(line.size_bytes for line in lines) == path.stat().st_size
    assert json.loads(lines[1].content)["text"] == "Never push to main."
    assert peak_bytes < 25_000_000


def test_a_very_long_text_keeps_its_start_and_end(tmp_path):
    path = tmp_path / "thread.jsonl"
    path.write_text(json.dumps({"text": "Start. " + "log line\n" * 1_000_000 + "End."}) + "\n", encoding="utf-8")
    [line], _ = read_lines(path)
    text = json.loads(line.content)["text"]
    assert text.startswith("Start.") and text.endswith("End.") and len(text) < 3_000_000


def test_a_line_that_cannot_be_shortened_is_skipped_alone(tmp_path, monkeypatch):
    for module in (jsonl, long_lines):
        monkeypatch.setattr(module, "MAX_LINE_BYTES", 1000)
    monkeypatch.setattr(jsonl, "BLOCK_BYTES", 100)
    path = tmp_path / "thread.jsonl"
    path.write_text(json.dumps({"numbers": list(range(5000))}) + '\n{"b":2}\n{"c":"' + "x " * 900, encoding="utf-8")
    lines, reader = read_lines(path)
    assert [line.content.strip() for line in lines] == [b"", b'{"b":2}']
    assert reader.has_incomplete_line


def test_a_backward_search_rereads_earlier_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(jsonl, "BLOCK_BYTES", 30)
    path = tmp_path / "thread.jsonl"
    records = [{"type": "rare" if number in (3, 4, 50) else "usual", "number": number} for number in range(100)]
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    _, reader = read_lines(path)
    assert [json.loads(content)["number"] for content in reader.find_contents_backward(b'"rare"')] == [50, 4, 3]
