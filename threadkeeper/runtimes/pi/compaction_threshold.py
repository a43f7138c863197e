"""The context size at which pi compacts a thread."""

import json
import os
from collections.abc import Iterator
from typing import Any

from threadkeeper.core.text_files import FileView
from threadkeeper.core.threads import Thread
from threadkeeper.runtimes.pi.hook_protocol import DEFAULT_RESERVED_TOKENS
from threadkeeper.runtimes.pi.locations import get_agent_directory
from threadkeeper.runtimes.pi.settings_layers import list_settings_sources
from threadkeeper.runtimes.protocol import build_thread_load_context
from threadkeeper.runtimes.shared.origins import USER_ORIGIN
from threadkeeper.runtimes.shared.settings.files import (
    SettingsSource,
    get_nested_value,
    get_strongest_value,
    read_layers,
    read_settings_values,
)


def compute_compaction_threshold(thread: Thread) -> int | None:
    """Return None for a model that only pi's built-in catalog describes. The extension reports its window."""
    context = build_thread_load_context(thread)
    windows = (model.get("contextWindow") for model in _list_models(context.files) if model.get("id") == thread.model)
    window = next((value for value in windows if isinstance(value, int)), 0)
    layers = read_layers(context.files, list_settings_sources(context), json.loads)
    threshold = window - get_strongest_value(layers, ("compaction", "reserveTokens"), DEFAULT_RESERVED_TOKENS)
    return threshold if window and threshold > 0 else None


def _list_models(files: FileView) -> Iterator[dict[str, Any]]:
    """Yield the user's own models, then those of the catalogs that pi has downloaded."""
    for name, keys in (("models.json", ("providers",)), ("models-store.json", ())):
        source = SettingsSource(os.path.join(get_agent_directory(), name), USER_ORIGIN)
        providers = get_nested_value(read_settings_values(files, source, json.loads), *keys)
        for provider in providers.values() if isinstance(providers, dict) else ():
            models = get_strongest_value([provider], ("models",), list[object]())
            yield from (model for model in models if isinstance(model, dict))
