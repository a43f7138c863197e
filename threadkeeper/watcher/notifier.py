"""Tells the user about the published warnings, each at most daily."""

import json
import sqlite3
from collections.abc import Callable

from threadkeeper.core.config import UserConfig
from threadkeeper.core.formatting import escape_control_characters, is_chinese_text
from threadkeeper.core.principals import LOCAL_PRINCIPAL, UNKNOWN_PRINCIPAL
from threadkeeper.hook.wording import format_text
from threadkeeper.storage.notifications.deliveries import format_user_recipient
from threadkeeper.storage.notifications.store import NotificationStore
from threadkeeper.watcher.channels import notify_desktop, run_notify_command

MAX_FINDINGS_PER_NOTIFICATION = 3


class Notifier:
    """`print_line` writes to stdout, which counts as a delivery only if `is_terminal`."""

    def __init__(self, print_line: Callable[[str], None], *, is_terminal: bool, use_desktop: bool) -> None:
        self._print_line = print_line
        self._is_terminal = is_terminal
        self._use_desktop = use_desktop
        self._checked_times: dict[str, float] = {}
        self._printed_texts: dict[str, str] = {}

    def notify_workspace(self, store: NotificationStore, config: UserConfig, workspace: str) -> None:
        """Send the warnings of a new publication that neither a hook nor the watcher has shown today."""
        publication = store.publications.get_publication(workspace)
        if publication is None or publication["checked_at"] == self._checked_times.get(workspace):
            return
        self._checked_times[workspace] = publication["checked_at"]
        recipient = format_user_recipient(LOCAL_PRINCIPAL, publication["project"])
        with store.connection:
            rows = [
                row
                for row in store.publications.list_findings(workspace)
                if _is_notifiable(row) and store.deliveries.claim_daily_delivery(recipient, row["id"])
            ]
        if rows and not self._send_text(
            config, workspace, _format_rows(workspace, rows, _select_language(store, config, rows))
        ):
            for row in rows:  # Nobody saw it, so a hook or a later check must still report it.
                store.deliveries.delete_delivery(recipient, row["id"])

    def _send_text(self, config: UserConfig, workspace: str, text: str) -> bool:
        if self._is_terminal or self._printed_texts.get(workspace) != text:
            self._printed_texts[workspace] = text
            self._print_line(text)
        is_on_desktop = self._use_desktop and notify_desktop(text)
        is_sent = config.notify_command is not None and run_notify_command(config.notify_command, text)
        return self._is_terminal or is_on_desktop or is_sent


def _is_notifiable(row: sqlite3.Row) -> bool:
    """The words of an unknown principal are reported only in their own thread and by `check`."""
    is_anonymous_lesson = row["lesson"] and row["principal"] == UNKNOWN_PRINCIPAL
    return bool(row["is_warning"]) and not row["is_withdrawn"] and not is_anonymous_lesson


def _select_language(store: NotificationStore, config: UserConfig, rows: list[sqlite3.Row]) -> str:
    if config.language != "auto":
        return config.language
    has_chinese_lesson = any(is_chinese_text(row["lesson"]) for row in rows)
    return store.threads.get_last_language(LOCAL_PRINCIPAL) or ("zh" if has_chinese_lesson else "en")


def _format_rows(workspace: str, rows: list[sqlite3.Row], language: str) -> str:
    lines = [workspace]
    for row in rows[:MAX_FINDINGS_PER_NOTIFICATION]:
        quote = f" {json.dumps(row['lesson'], ensure_ascii=False)}" if row["lesson"] else ""
        advice = format_text("fix_by_command" if row["fix_fingerprint"] else "show", language, id=row["id"])
        lines.append(f"- {row[f'text_{language}']}{quote} {advice}")
    if len(rows) > MAX_FINDINGS_PER_NOTIFICATION:
        lines.append(format_text("overflow", language, count=len(rows) - MAX_FINDINGS_PER_NOTIFICATION))
    return escape_control_characters("\n".join(lines))
