"""Makes mypy verify each adapter module against its protocol. The registry imports by name, which mypy cannot check.

Only a test imports this module, to compare it with the registry.
"""

from typing import NamedTuple

import threadkeeper.runtimes.claude_code.bookmark
import threadkeeper.runtimes.claude_code.hook_protocol
import threadkeeper.runtimes.claude_code.installation
import threadkeeper.runtimes.claude_code.instructions
import threadkeeper.runtimes.claude_code.settings
import threadkeeper.runtimes.claude_code.threads
import threadkeeper.runtimes.codex.bookmark
import threadkeeper.runtimes.codex.hook_protocol
import threadkeeper.runtimes.codex.installation
import threadkeeper.runtimes.codex.instructions
import threadkeeper.runtimes.codex.settings
import threadkeeper.runtimes.codex.threads
import threadkeeper.runtimes.gemini_cli.bookmark
import threadkeeper.runtimes.gemini_cli.hook_protocol
import threadkeeper.runtimes.gemini_cli.installation
import threadkeeper.runtimes.gemini_cli.instructions
import threadkeeper.runtimes.gemini_cli.settings
import threadkeeper.runtimes.gemini_cli.threads
import threadkeeper.runtimes.openclaw.bookmark
import threadkeeper.runtimes.openclaw.hook_protocol
import threadkeeper.runtimes.openclaw.installation
import threadkeeper.runtimes.openclaw.instructions
import threadkeeper.runtimes.openclaw.settings
import threadkeeper.runtimes.openclaw.threads
import threadkeeper.runtimes.opencode.bookmark
import threadkeeper.runtimes.opencode.hook_protocol
import threadkeeper.runtimes.opencode.installation
import threadkeeper.runtimes.opencode.instructions
import threadkeeper.runtimes.opencode.settings
import threadkeeper.runtimes.opencode.threads
import threadkeeper.runtimes.pi.bookmark
import threadkeeper.runtimes.pi.hook_protocol
import threadkeeper.runtimes.pi.installation
import threadkeeper.runtimes.pi.instructions
import threadkeeper.runtimes.pi.settings
import threadkeeper.runtimes.pi.threads
from threadkeeper.runtimes import protocol
from threadkeeper.runtimes.editors import cline, copilot, cursor, windsurf


class Adapter(NamedTuple):
    threads: protocol.ThreadsModule
    instructions: protocol.InstructionsModule
    settings: protocol.SettingsModule
    hook_protocol: protocol.HookProtocolModule
    installation: protocol.InstallationModule
    bookmark: protocol.BookmarkModule


ADAPTERS = {
    "claude-code": Adapter(
        threadkeeper.runtimes.claude_code.threads,
        threadkeeper.runtimes.claude_code.instructions,
        threadkeeper.runtimes.claude_code.settings,
        threadkeeper.runtimes.claude_code.hook_protocol,
        threadkeeper.runtimes.claude_code.installation,
        threadkeeper.runtimes.claude_code.bookmark,
    ),
    "codex": Adapter(
        threadkeeper.runtimes.codex.threads,
        threadkeeper.runtimes.codex.instructions,
        threadkeeper.runtimes.codex.settings,
        threadkeeper.runtimes.codex.hook_protocol,
        threadkeeper.runtimes.codex.installation,
        threadkeeper.runtimes.codex.bookmark,
    ),
    "openclaw": Adapter(
        threadkeeper.runtimes.openclaw.threads,
        threadkeeper.runtimes.openclaw.instructions,
        threadkeeper.runtimes.openclaw.settings,
        threadkeeper.runtimes.openclaw.hook_protocol,
        threadkeeper.runtimes.openclaw.installation,
        threadkeeper.runtimes.openclaw.bookmark,
    ),
    "gemini-cli": Adapter(
        threadkeeper.runtimes.gemini_cli.threads,
        threadkeeper.runtimes.gemini_cli.instructions,
        threadkeeper.runtimes.gemini_cli.settings,
        threadkeeper.runtimes.gemini_cli.hook_protocol,
        threadkeeper.runtimes.gemini_cli.installation,
        threadkeeper.runtimes.gemini_cli.bookmark,
    ),
    "opencode": Adapter(
        threadkeeper.runtimes.opencode.threads,
        threadkeeper.runtimes.opencode.instructions,
        threadkeeper.runtimes.opencode.settings,
        threadkeeper.runtimes.opencode.hook_protocol,
        threadkeeper.runtimes.opencode.installation,
        threadkeeper.runtimes.opencode.bookmark,
    ),
    "pi": Adapter(
        threadkeeper.runtimes.pi.threads,
        threadkeeper.runtimes.pi.instructions,
        threadkeeper.runtimes.pi.settings,
        threadkeeper.runtimes.pi.hook_protocol,
        threadkeeper.runtimes.pi.installation,
        threadkeeper.runtimes.pi.bookmark,
    ),
}
EDITORS: dict[str, protocol.RuleSourceModule] = {
    "cursor": cursor,
    "copilot": copilot,
    "windsurf": windsurf,
    "cline": cline,
}
STATUS_LINE_MODULES: list[protocol.StatusLineModule] = [threadkeeper.runtimes.claude_code.installation]
