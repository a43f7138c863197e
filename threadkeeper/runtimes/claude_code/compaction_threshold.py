"""The context size at which Claude Code compacts a thread."""

import json
import os
import re

from threadkeeper.core.threads import Thread
from threadkeeper.runtimes.claude_code.settings_layers import list_settings_sources
from threadkeeper.runtimes.protocol import build_thread_load_context
from threadkeeper.runtimes.shared.settings.files import get_strongest_value, read_layers

RESERVED_TOKENS = 33_000
STANDARD_WINDOW = 200_000
CURRENT_MODEL_WINDOW = 400_000
EXTENDED_WINDOW = 1_000_000
WINDOW_VARIABLE = "CLAUDE_CODE_AUTO_COMPACT_WINDOW"
_STANDARD_MODEL = r"claude-(?:[23]|(?:opus|sonnet|haiku)-4(?!-[7-9]\b))"
_CURRENT_MODEL = r"claude-(?:opus|sonnet|haiku|fable)-\d"


def compute_compaction_threshold(thread: Thread) -> int | None:
    if not thread.model:
        return None
    context = build_thread_load_context(thread)
    layers = read_layers(context.files, list_settings_sources(context), json.loads)
    is_extended = thread.model.endswith("[1m]") or get_strongest_value(layers, ("model",), "").endswith("[1m]")
    largest_context = max([thread.context_tokens, *(item.tokens_before or 0 for item in thread.compactions)])
    if re.search(_STANDARD_MODEL, thread.model) and not is_extended and largest_context <= STANDARD_WINDOW:
        model_window = default_window = STANDARD_WINDOW
    else:
        is_current = re.search(_CURRENT_MODEL, thread.model) and not re.search(_STANDARD_MODEL, thread.model)
        # A larger context shows that the thread runs with a larger window than today's default.
        model_window = EXTENDED_WINDOW
        default_window = (
            CURRENT_MODEL_WINDOW if is_current and largest_context <= CURRENT_MODEL_WINDOW else model_window
        )
    variable = get_strongest_value(layers, ("env", WINDOW_VARIABLE), os.environ.get(WINDOW_VARIABLE, ""))
    window = int(variable) if re.fullmatch("[0-9]{1,9}", variable) else 0
    window = window or get_strongest_value(layers, ("autoCompactWindow",), 0)
    return min(window if window > RESERVED_TOKENS else default_window, model_window) - RESERVED_TOKENS
