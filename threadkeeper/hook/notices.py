"""Collects what this thread has not been told since its last compaction."""

import json
import sqlite3

from threadkeeper.core.file_signatures import are_files_unchanged
from threadkeeper.core.formatting import format_size, is_chinese_text
from threadkeeper.core.hook_event import AFTER_COMPACTION, BEFORE_TURN, SESSION_START
from threadkeeper.hook.call import HookCall
from threadkeeper.hook.wording import format_text
from threadkeeper.runtimes.registry import load_hook_protocol_module

LESSON_KIND = "unpersisted-commitment"
SIZE_KIND = "thread-size"
SIZE_LEVEL_FACTOR = 5
"""A thread is reported again each time it has grown by this factor."""
LOOP_COMPACTION_COUNT = 3
LOOP_WINDOW_SECONDS = 1800
PUBLICATION_LIFETIME_SECONDS = 3600
"""A session start refreshes older findings, because time, git history and other workspaces change them too."""
INSTALLATION_GRACE_SECONDS = 3600
"""Without `install`, the first hook call dates the installation, and the conversation in progress is not backlog."""


class Notice:
    """One line for the agent: `text`, then any lesson of `finding`, quoted. Without a `key`, it is not recorded."""

    def __init__(self, key: str, text: str, *, user_text: str = "", finding: sqlite3.Row | None = None) -> None:
        self.key = key
        self.text = text
        self.user_text = user_text
        self.finding = finding
        self.quote: str = finding["lesson"] if finding else ""


class NoticeCollector:
    def __init__(self, call: HookCall) -> None:
        self.call = call
        self._deliveries = call.store.deliveries.get_deliveries(call.event.thread_id)
        self._publication = call.store.publications.get_publication(call.workspace)
        self._freshness: dict[str, bool] = {}
        self._findings = self._list_findings()

    def collect_notices(self) -> list[Notice]:
        """Return the notices, most urgent first. Add any new source of text for the agent, such as notes, here."""
        return [*self._collect_thread_notices(), *self._collect_finding_notices()]

    def is_delivered(self, key: str, since: float | None = None) -> bool:
        """Return whether the thread received `key` after `since`, by default after its last compaction."""
        since = self.call.thread["compacted_at"] if since is None else since
        return key in self._deliveries and self._deliveries[key]["delivered_at"] >= since

    def _list_findings(self) -> list[sqlite3.Row]:
        """Worktrees share commitments, so those come from whichever was checked last."""
        call, publication = self.call, self._publication
        if call.event.kind == SESSION_START:
            is_recent = publication is not None and call.now - publication["checked_at"] < PUBLICATION_LIFETIME_SECONDS
            call.needs_check = not (is_recent and self._is_fresh(call.workspace))
        rows = call.store.publications.list_findings(call.workspace, call.event.thread_id)
        newest = call.store.publications.get_newest_publication(call.project)
        if newest and newest["workspace"] != call.workspace:
            newest_rows = call.store.publications.list_findings(newest["workspace"], call.event.thread_id)
            rows = [row for row in newest_rows if row["kind"] == LESSON_KIND] + [
                row for row in rows if row["kind"] != LESSON_KIND
            ]
        return [row for row in rows if call.can_receive(row["principal"], row["thread_ids"].split())]

    def _is_fresh(self, workspace: str) -> bool:
        """Return whether the instruction files are as they were when the findings of `workspace` were computed."""
        if workspace not in self._freshness:
            publication = self.call.store.publications.get_publication(workspace)
            signatures = json.loads(publication["file_signatures"]) if publication else {}
            self._freshness[workspace] = are_files_unchanged(signatures)
            self.call.needs_check |= not self._freshness[workspace]
        return self._freshness[workspace]

    def _collect_thread_notices(self) -> list[Notice]:
        call, notices = self.call, []
        times = [time for time in json.loads(call.thread["compaction_times"]) if time > call.now - LOOP_WINDOW_SECONDS]
        if len(times) >= LOOP_COMPACTION_COUNT and not self.is_delivered("loop", call.now - LOOP_WINDOW_SECONDS):
            values = {"count": len(times), "minutes": int(call.now - times[0]) // 60 + 1}
            notices.append(self._build_rotation_notice("loop", "loop", "loop_summary", **values))

        row = next((row for row in self._findings if row["kind"] == SIZE_KIND and self._is_own(row)), None)
        if call.thread["is_size_silenced"] or call.settings.is_size_suppressed or (row and row["is_withdrawn"]):
            return notices
        level = max(call.settings.thread_size_bytes, 1)
        while call.size_bytes >= level * SIZE_LEVEL_FACTOR:
            level *= SIZE_LEVEL_FACTOR
        if call.size_bytes >= level and not self.is_delivered(key := f"size {call.event.thread_id} {level}"):
            notices.append(self._build_rotation_notice(key, "size", "size", size=format_size(call.size_bytes)))
        tokens = call.event.context_tokens or call.thread["context_tokens"]
        threshold = call.thread["compaction_threshold"] or call.event.compaction_threshold
        ratio = tokens / threshold if threshold else 0
        if ratio >= call.settings.context_ratio and not self.is_delivered(key := f"context {call.event.thread_id}"):
            notices.append(
                self._build_rotation_notice(key, "context", "context", tokens=tokens, percent=round(ratio * 100))
            )
        if row:  # With the finding's ID, the user can dismiss it by a reply.
            for notice in notices:
                notice.text, notice.user_text = f"{row['id']}: {notice.text}", f"{row['id']}: {notice.user_text}"
        return notices

    def _build_rotation_notice(self, key: str, text_name: str, user_text_name: str, **values: object) -> Notice:
        language = self.call.language
        advice = format_text("rotate" if self.call.viewer.is_owner else "rotate_by_command", language)
        text, user_text = (f"{format_text(name, language, **values)} {advice}" for name in (text_name, user_text_name))
        return Notice(key, text, user_text=user_text)

    def _collect_finding_notices(self) -> list[Notice]:
        call = self.call
        installed_at = call.store.record_installation_time(call.now - INSTALLATION_GRACE_SECONDS)
        rows = [row for row in self._findings if not row["is_withdrawn"]]
        if call.settings.language == "auto" and not call.thread["language"]:
            call.language = "zh" if any(is_chinese_text(row["lesson"]) for row in rows[:3]) else call.language
        notices, standing_lessons, backlog_count = [], [], 0
        for row in sorted(rows, key=lambda row: (not row["lesson"], not row["is_warning"], not self._is_own(row))):
            is_compacted_lesson = self._is_compacted_lesson(row)
            if not (row["is_warning"] or is_compacted_lesson) or (row["kind"] == SIZE_KIND and self._is_own(row)):
                continue
            if row["originated_at"] < installed_at and not is_compacted_lesson:
                backlog_count += 1
            elif self.is_delivered(row["id"]):
                if row["lesson"] and self._needs_repetition(row):
                    text = format_text("standing_lesson", call.language, id=row["id"])
                    standing_lessons.append(Notice("", text, finding=row))
            elif self._is_about_another_thread(row) and call.store.deliveries.was_delivered_today(
                call.user_recipient, row["id"]
            ):
                continue
            elif not self._is_in_handoff(row) and (is_compacted_lesson or self._is_fresh(row["workspace"])):
                notices.append(self._build_finding_notice(row))
        if backlog_count and not self.is_delivered("backlog", 0) and self._is_fresh(call.workspace):
            text = format_text("backlog", call.language, count=backlog_count)
            notices.append(Notice("backlog", text, user_text=text))
        return notices + standing_lessons

    def _build_finding_notice(self, row: sqlite3.Row) -> Notice:
        language = self.call.language
        if not row["is_warning"]:
            return Notice(row["id"], format_text("retained_lesson", language), finding=row)
        is_choice = row["kind"] == "conflicting-rules"
        name = "show" if not row["fix_fingerprint"] else "fix" if self.call.viewer.is_owner else "fix_by_owner"
        advice = format_text(
            name,
            language,
            id=row["id"],
            verb="保存" if row["lesson"] else "修复",
            choice=" N" * is_choice,
            option=" --keep N" * is_choice,
        )
        target = row["fix_target"] and format_text("target", language, paths=row["fix_target"])
        line = " ".join(filter(None, [f"{row['id']}:", row[f"text_{language}"], target, advice]))
        text = f"{line} {format_text('lesson', language)}" if row["lesson"] else line
        return Notice(row["id"], text, user_text=line, finding=row)

    def _is_own(self, row: sqlite3.Row) -> bool:
        return self.call.event.thread_id in row["thread_ids"].split()

    def _is_about_another_thread(self, row: sqlite3.Row) -> bool:
        """Another thread's size does not affect this agent, who only relays it to the user."""
        return bool(row["thread_ids"]) and not row["lesson"] and not self._is_own(row)

    def _is_compacted_lesson(self, row: sqlite3.Row) -> bool:
        """Return whether the row is a lesson that this thread's context held until a compaction."""
        return bool(row["lesson"]) and self._is_own(row) and row["originated_at"] <= self.call.thread["compacted_at"]

    def _is_in_handoff(self, row: sqlite3.Row) -> bool:
        """A rotated thread starts with the lessons of its predecessors."""
        is_inherited = not set(row["thread_ids"].split()).isdisjoint(self.call.viewer.thread_ids)
        return bool(row["lesson"]) and is_inherited and not self._is_own(row) and not self.call.thread["compacted_at"]

    def _needs_repetition(self, row: sqlite3.Row) -> bool:
        """Where injected text lasts one turn, a lesson that the context does not hold is sent with each."""
        return (
            self.call.event.kind in (BEFORE_TURN, AFTER_COMPACTION)
            and not load_hook_protocol_module(self.call.runtime).INJECTED_TEXT_PERSISTS
            and (self._is_compacted_lesson(row) or not self._is_own(row))
        )
