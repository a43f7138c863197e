"""Proposes changes to instruction files. Nothing here applies one."""

import functools
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from threadkeeper.actions.changes import ChangeSet
from threadkeeper.actions.file_step import FileStep
from threadkeeper.actions.persist import LessonWriter
from threadkeeper.actions.rule_edits import RuleEditor
from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.findings import PersistLesson
from threadkeeper.core.formatting import Text, is_chinese_text
from threadkeeper.core.instructions import InstructionFile
from threadkeeper.core.notes import Note
from threadkeeper.core.paths import get_data_path, is_within, shorten_path
from threadkeeper.core.principals import is_owner
from threadkeeper.core.search_terms import extract_search_terms
from threadkeeper.core.text_files import detect_newline
from threadkeeper.core.tokens import count_tokens
from threadkeeper.memory.blocks import compute_id, split_blocks
from threadkeeper.pipeline.commitments import collect_commitment_findings
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.lifecycle import apply_dismissals
from threadkeeper.pipeline.memory.lookup import list_visible_notes
from threadkeeper.pipeline.snapshot import WorkspaceSnapshot

MIN_CONFIRMING_THREAD_COUNT = 2
MIN_SECTION_TOKENS = 100
MAX_MESSAGE_COUNT = 2000
MIN_SHARED_TERM_COUNT = 3
MAX_USAGE_RATIO = 0.02
"""A section is rarely needed if at most this share of the user's latest messages is about it."""
_HEADING_PATTERN = re.compile(r"#{2,6}\s")
# An agent must know a prohibition before it acts, so it would not look one up.
_PROHIBITION_PATTERN = re.compile(
    r"\b(?:never|must not|do not|don['’]t|forbidden|important|critical)\b|禁止|严禁|不要|不得|不准|切勿", re.IGNORECASE
)


class Proposal(NamedTuple):
    description: Text
    plan_change: Callable[[], ChangeSet]
    """Plans against the files as they are when it is called. Raises ThreadkeeperError if the change is unsafe."""


class _Section(NamedTuple):
    heading: str
    body: str


def list_proposals(context: Context, snapshot: WorkspaceSnapshot) -> list[Proposal]:
    return [*_propose_promotions(context, snapshot), *_propose_moves(context, snapshot)]


def _propose_promotions(context: Context, snapshot: WorkspaceSnapshot) -> Iterator[Proposal]:
    """Propose each owner's note that was said in several threads, unless it is stated or its finding is dismissed."""
    findings = apply_dismissals(context, snapshot, collect_commitment_findings(context, snapshot))
    by_commitment = {finding.details.get("commitment_id"): finding for finding in findings}
    for note in list_visible_notes(context, snapshot.project):
        is_confirmed = note.state == "active" and len(note.thread_ids) >= MIN_CONFIRMING_THREAD_COUNT
        fixes = [by_commitment[key].fix for key in note.commitment_ids if key in by_commitment]
        lessons = [fix for fix in fixes if isinstance(fix, PersistLesson)]
        if is_confirmed and note.kind != "goal" and lessons and is_owner(note.principal, context.config.owner_names):
            description = Text(
                f"Promote {note.id}, said in {len(note.thread_ids)} threads, to a rule: {note.text}",
                f"把在 {len(note.thread_ids)} 个线程里说过的笔记 {note.id} 写成规则：{note.text}",
            )
            yield Proposal(description, functools.partial(_plan_promotion, context, snapshot.workspace, note, lessons))


def _plan_promotion(context: Context, workspace: str, note: Note, lessons: list[PersistLesson]) -> ChangeSet:
    lesson = PersistLesson(
        commitment_ids=tuple(dict.fromkeys(key for item in lessons for key in item.commitment_ids)),
        text=note.text,
        runtimes=tuple(dict.fromkeys(runtime for item in lessons for runtime in item.runtimes)),
        scope=lessons[0].scope,
        replaces=lessons[0].replaces,
        is_group=any(item.is_group for item in lessons),
    )
    writer = LessonWriter(context, workspace, lesson.runtimes)
    writer.add_lesson(lesson)
    return writer.build_change_set()


def _propose_moves(context: Context, snapshot: WorkspaceSnapshot) -> Iterator[Proposal]:
    budget = snapshot.config.thresholds.instruction_file_tokens
    for file in snapshot.files:
        is_candidate = file.layer != "managed" and not file.is_on_demand and len(file.text.encode()) > budget
        if is_candidate and (token_count := count_tokens(file.text)) > budget:
            sections = _select_sections(file, _read_message_terms(context, snapshot), token_count - budget)
            if sections:
                headings = ", ".join(section.heading.strip("# \r\n") for section in sections)
                description = Text(
                    f"Move rarely needed text out of {shorten_path(file.path, snapshot.workspace)}, "
                    f"which has {token_count:,} tokens and a budget of {budget:,}: {headings}",
                    f"{shorten_path(file.path, snapshot.workspace)} 有 {token_count:,} 个 token，"
                    f"超出了 {budget:,} 的预算，建议移出很少用到的内容：{headings}",
                )
                yield Proposal(description, functools.partial(_plan_move, context, snapshot.workspace, file, sections))


def _read_message_terms(context: Context, snapshot: WorkspaceSnapshot) -> list[set[str]]:
    exchanges = itertools.islice(context.index.read_exchanges(snapshot.threads), MAX_MESSAGE_COUNT)
    return [set(extract_search_terms(exchange.request.text[:500])) for _, exchange in exchanges]


def _split_sections(text: str) -> list[_Section]:
    sections = [_Section("", "")]
    for block in split_blocks(text, "").values():
        if block.kind == "markup" and block.text.startswith("#"):
            sections.append(_Section(block.text, ""))
        else:
            sections[-1] = sections[-1]._replace(body=sections[-1].body + block.text)
    return sections


def _select_sections(file: InstructionFile, messages: Sequence[set[str]], excess_tokens: int) -> list[_Section]:
    """Return the least used and largest sections, until they hold `excess_tokens`, in file order."""
    sections, candidates = _split_sections(file.text), []
    for section in sections:
        token_count = count_tokens(section.body)
        is_movable = _HEADING_PATTERN.match(section.heading) and not _PROHIBITION_PATTERN.search("".join(section))
        if is_movable and token_count >= MIN_SECTION_TOKENS:
            terms = set(extract_search_terms("".join(section)))
            usage_count = sum(len(terms & message) >= MIN_SHARED_TERM_COUNT for message in messages)
            if usage_count <= MAX_USAGE_RATIO * len(messages):
                candidates.append((usage_count, -token_count, section))
    selected = set()
    for _, negated_token_count, section in sorted(candidates):
        if excess_tokens > 0:
            selected.add(section)
            excess_tokens += negated_token_count
    return [section for section in sections if section in selected]


def _plan_move(context: Context, workspace: str, file: InstructionFile, sections: list[_Section]) -> ChangeSet:
    """Each section keeps its heading, with a line that says where its text is."""
    name = f"{Path(file.path).stem}.reference.md"
    target = os.path.join(os.path.dirname(file.path), name)
    pointer = shorten_path(target, workspace)
    if file.layer == "local" and is_within(file.path, workspace):  # A sibling of a private file could be committed.
        target = str(get_data_path("reference", compute_id("", file.path), name))
        pointer = shorten_path(target, workspace)
    newline = detect_newline(file.text)

    def replace_sections(text: str) -> str:
        if text != file.text:
            raise ThreadkeeperError(f"{file.path} changed meanwhile; run `threadkeeper memory propose` again")
        sentence = Text(f"When this topic comes up, read `{pointer}`.", f"涉及这个主题时，请阅读 `{pointer}`。")
        body = newline + (sentence.zh if is_chinese_text(text) else sentence.en) + newline * 2
        edited = "".join(item.heading + (body if item in sections else item.body) for item in _split_sections(text))
        return edited if text.endswith("\n") else edited.removesuffix(newline)

    def append_sections(text: str) -> str:
        return (text and text + newline) + "".join(map("".join, sections))

    editor = RuleEditor(context, workspace)
    edits = editor.edit_file(editor.edit_file({}, target, append_sections), file.path, replace_sections)
    if editor.simulate_edits(edits)[os.path.realpath(target)]:
        raise ThreadkeeperError(f"{target} would load in every turn too; shorten {file.path} by hand")
    path = shorten_path(file.path, workspace)
    return ChangeSet(
        summary=Text(f"Move rarely needed text from {path} to {pointer}", f"把很少用到的内容从 {path} 移到 {pointer}"),
        workspace=workspace,
        steps=[FileStep(edit=edit, is_private=file.layer != "project") for edit in edits.values()],
        notices=[
            Text(
                f"The moved text no longer loads in every turn. Everyone who uses {path} needs {pointer} too.",
                f"移走的内容不再每轮加载。使用 {path} 的人也需要有 {pointer}。",
            )
        ],
    )
