import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.commands import run_command
from tests.support.transcripts import ClaudeCodeThread
from threadkeeper.core.notes import Note, Source
from threadkeeper.pipeline.context import Context
from threadkeeper.report.content import collect_content
from threadkeeper.report.page import render_page

CHROMIUM = shutil.which("chromium")
MARKUP = "<img src=x onerror=document.title='run'></script><b>"
NOTES = [
    Note(id="a", text="Lead with the conclusion.", sources=(Source(path="/t.jsonl", line=3, quote="先说结论"),)),
    Note(id="b", text=f"Prices are in cents. {MARKUP}", sources=(Source(path="/t.jsonl", line=9, quote=MARKUP),)),
]
PROFILE = [Note(id="p", text="Prefers short answers.", sources=(Source(path="/n.md", message_id="a", role="note"),))]


@pytest.fixture
def thread(workspace):
    (workspace / "CLAUDE.md").write_text(f"- Until 2026-03-01, never write `{MARKUP}`.\n- The password is hunter2.\n")
    thread = ClaudeCodeThread(workspace)
    for _ in range(3):
        thread.add_exchange("Continue.", "x" * 2000)
        thread.add_compaction()
    return thread


@pytest.fixture
def page(workspace, home, thread):
    if CHROMIUM is None:
        pytest.skip("chromium is not on PATH")
    context = Context(use_model=False)
    context.thread_records.record_rotation(thread.id, "successor")
    content = collect_content(context, [str(workspace)])
    memory = type(content.memory)(notes=NOTES, profile=PROFILE, message_count=6, backlog=content.memory.backlog)
    path = home / "report.html"
    path.write_text(render_page(content._replace(memory=memory, shown_notes=NOTES), "en"), encoding="utf-8")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"]).new_page()
        problems = []
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))
        page.goto(path.as_uri())
        yield page
        browser.close()
    assert problems == []


def test_report_is_private_redacted_and_outside_the_workspace(workspace, thread):
    path = Path(run_command("report", "--no-model").stdout.strip())
    html = path.read_text(encoding="utf-8")
    assert not path.is_relative_to(workspace)
    assert os.name == "nt" or path.stat().st_mode & 0o777 == 0o600
    assert "expired-rule" in html
    assert "hunter2" not in html
    assert "<img" not in html


def test_only_a_report_is_overwritten(workspace, thread):
    for _ in range(2):
        run_command("report", "--no-model", "--output", "out.html")
    assert "not a threadkeeper report" in run_command("report", "--output", "CLAUDE.md", exit_code=2).output


def test_page_shows_markers_and_text_as_text(page):
    assert (page.locator("line.compaction").count(), page.locator("line.rotation").count()) == (3, 1)
    expect(page.locator(".diff .removed")).to_contain_text(MARKUP)
    assert (page.title(), page.locator("img, b").count()) == ("threadkeeper", 0)
    page.locator("#findings .copy").click()
    expect(page.locator("#findings .copy")).to_have_class("copy done")
    assert re.fullmatch(r"threadkeeper fix \w{5}", page.evaluate("navigator.clipboard.readText()"))


def test_graph_leads_from_profile_to_note_to_quote(page):
    page.get_by_text("Prefers short answers.").click()
    visible_ids = [node.get_attribute("data-id") for node in page.locator(".node:visible").all()]
    assert visible_ids == ["profile-p", "note-a", "quote-a"]
    assert page.locator("#graph path").get_attribute("d").count("M") == 2
    page.get_by_text("Prefers short answers.").click()
    expect(page.locator(".node:visible")).to_have_count(5)


def test_language_theme_and_phone_width(page):
    read_background = "getComputedStyle(document.body).backgroundColor"
    light_background = page.evaluate(read_background)
    page.set_viewport_size({"width": 360, "height": 740})
    page.locator("#theme").click()
    page.locator("#language").click()
    assert page.evaluate(read_background) != light_background
    assert page.locator("#findings h2").inner_text() == "发现"
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize(("line_count", "expected_diff_count"), [(0, 3), (2500, 2), (7000, 1)])
def test_long_instruction_file_gets_fewer_diffs(workspace, line_count, expected_diff_count):
    rules = "".join(f"- Until 2026-03-01, do not deploy the {name} service.\n" for name in ("cart", "mail", "login"))
    (workspace / "CLAUDE.md").write_text(rules + "\n" * line_count, encoding="utf-8")
    entries = collect_content(Context(use_model=False), [str(workspace)]).findings
    proposals = [proposal for entry in entries for proposal in entry.proposals]
    assert len(proposals) == 3
    assert sum(bool(proposal.diff) for proposal in proposals) == expected_diff_count
