"""The part of `install` that sets up chat bridges and automatic rotation."""

import os
from collections.abc import Callable, Sequence

import click

from threadkeeper.actions.bridge_setup import find_new_stores, plan_bridge_setup
from threadkeeper.cli.confirmation import confirm_and_apply, is_interactive
from threadkeeper.cli.output import localize_text, print_text
from threadkeeper.core.formatting import Text
from threadkeeper.core.principals import is_owner
from threadkeeper.pipeline.context import Context
from threadkeeper.pipeline.threads.loading import get_direct_chat_principals
from threadkeeper.runtimes.bridges.store import get_bridge_principals

MAX_LISTED_PRINCIPALS = 20


def add_bridge_options[F: Callable[..., object]](function: F) -> F:
    """Add the parameters `bridge_directories`, `owners` and `auto_rotate`."""
    directory = click.Path(exists=True, file_okay=False)
    options = (
        click.option("--auto-rotate", is_flag=True, help="Rotate idle, bookmarked threads that pass a threshold."),
        click.option("--owner", "owners", metavar="PRINCIPAL", multiple=True, help="A chat principal that is you."),
        click.option(
            "--bridge", "bridge_directories", metavar="DIR", type=directory, multiple=True, help="A bridge's directory."
        ),
    )
    for option in options:
        function = option(function)
    return function


def set_up_bridges(
    context: Context,
    bridge_directories: Sequence[str],
    owners: Sequence[str],
    *,
    auto_rotate: bool,
    dry_run: bool,
    yes: bool,
) -> None:
    """Without a terminal, print the command that answers each open question."""
    config, can_ask = context.config, is_interactive() and not (yes or dry_run)
    stores = find_new_stores(context, list(map(os.path.abspath, bridge_directories)))
    principals = get_bridge_principals([*config.bookmarks, *stores], context.skipped_inputs)
    principals |= get_direct_chat_principals(context)
    has_owner = any(is_owner(principal, [*config.owner_names, *owners]) for principal in principals.values())
    if principals and not has_owner:
        owners = [*owners, *_choose_owner(principals, context.calling_thread_id, can_ask=can_ask)]
    if can_ask and not (auto_rotate or config.automatic.rotate):
        auto_rotate = click.confirm(
            localize_text(
                Text("Rotate oversized threads automatically when they are idle?", "过大的线程空闲时，要自动换线程吗？")
            ),
            default=False,
        )
    elif not (auto_rotate or config.automatic.rotate):
        print_text(
            Text(
                "To rotate oversized threads automatically when they are idle: threadkeeper install --auto-rotate",
                "让过大的线程在空闲时自动换线程：threadkeeper install --auto-rotate",
            )
        )
    if change_set := plan_bridge_setup(context, stores, owners, is_rotation_automatic=auto_rotate):
        confirm_and_apply(context, change_set, dry_run=dry_run, yes=yes)


def _choose_owner(principals_by_thread: dict[str, str], calling_thread_id: str | None, *, can_ask: bool) -> list[str]:
    caller = principals_by_thread.get(calling_thread_id or "")
    principals = sorted(set(principals_by_thread.values()), key=lambda name: (name != caller, name))
    principals = principals[:MAX_LISTED_PRINCIPALS]
    print_text(
        Text(
            "Only an owner can confirm fixes from a chat, and none of these chat principals is one:",
            "只有所有者能在聊天里确认修复，而以下聊天用户都还不是所有者：",
        )
    )
    for number, principal in enumerate(principals, 1):
        line = f"{number}. {principal}"
        print_text(Text(f"{line} (this chat)", f"{line}（当前聊天）") if principal == caller else line)
    if not can_ask:
        print_text(
            Text(
                "Ask the user which is theirs, then run: threadkeeper install --owner=PRINCIPAL --yes",
                "找到所有者的 ID（智能体请先问用户），然后运行：threadkeeper install --owner=ID --yes",
            )
        )
        return []
    choice = click.prompt(
        localize_text(Text("Which is you? (0: none)", "哪一个是你？（0：都不是）")),
        type=click.IntRange(0, len(principals)),
        default=0,
    )
    return [principals[choice - 1]] if choice else []
