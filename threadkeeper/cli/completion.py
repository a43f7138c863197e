"""Shell completion of arguments. It reads only caches, so that it answers at once."""

import contextlib
import os
import sqlite3

import click

from threadkeeper.core.errors import ThreadkeeperError
from threadkeeper.core.workspace import find_workspace_root
from threadkeeper.storage.finding_origins import FindingOrigins


def complete_finding_id(ctx: click.Context, parameter: click.Parameter, prefix: str) -> list[str]:
    """Return the IDs that start with `prefix` among the findings of the current workspace's last check."""
    with contextlib.suppress(ThreadkeeperError, OSError, sqlite3.Error):  # An error would garble the command line.
        finding_ids = FindingOrigins().list_finding_ids(find_workspace_root(os.getcwd()))
        return [finding_id for finding_id in finding_ids if finding_id.startswith(prefix)]
    return []
