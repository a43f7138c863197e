"""The context size at which OpenCode compacts a thread."""

import contextlib
import functools
from pathlib import Path
from typing import Any

import msgspec

from threadkeeper.core.errors import UnreadableFileError
from threadkeeper.core.file_signatures import get_file_signature
from threadkeeper.core.threads import Thread
from threadkeeper.runtimes.opencode.database import SessionDatabase
from threadkeeper.runtimes.opencode.locations import get_model_catalog_path
from threadkeeper.runtimes.opencode.rows import Model, SessionRows
from threadkeeper.runtimes.opencode.settings_layers import read_settings_layers
from threadkeeper.runtimes.shared.settings.files import get_nested_value, get_strongest_value
from threadkeeper.runtimes.shared.transcripts.jsonl import OBJECT_DECODER, decode_record

MAX_OUTPUT_TOKENS = 32_000
MAX_RESERVED_TOKENS = 20_000

_CATALOG_DECODER = msgspec.json.Decoder(dict[str, msgspec.Raw])


def compute_compaction_threshold(thread: Thread) -> int | None:
    """Return None if neither the settings nor OpenCode's cached catalog state the model's limits."""
    prompt = None
    with contextlib.suppress(UnreadableFileError), SessionDatabase(thread.path) as database:
        prompt = SessionRows(database, thread.sources[0].row_key).find_last_prompt()
    model = prompt.model if prompt and prompt.model else Model()
    layers = read_settings_layers(thread.launch_directory)
    path = get_model_catalog_path()
    providers = [
        _read_catalog_provider(path, get_file_signature(path), model.provider_id),
        *(get_nested_value(layer, "provider", model.provider_id) for layer in layers),
    ]
    context_limit, input_limit, output_limit = (
        get_strongest_value(providers, ("models", model.model_id, "limit", name), 0)
        for name in ("context", "input", "output")
    )
    output_tokens = min(output_limit, MAX_OUTPUT_TOKENS) or MAX_OUTPUT_TOKENS
    reserved_tokens = get_strongest_value(layers, ("compaction", "reserved"), min(output_tokens, MAX_RESERVED_TOKENS))
    threshold = input_limit - reserved_tokens if input_limit else context_limit - output_tokens
    return threshold if threshold > 0 else None


@functools.lru_cache(maxsize=8)
def _read_catalog_provider(path: str, _signature: str, provider_id: str) -> dict[str, Any]:
    try:
        providers = decode_record(_CATALOG_DECODER, Path(path).read_bytes()) or {}
    except OSError:
        return {}
    return decode_record(OBJECT_DECODER, providers.get(provider_id, b"{}")) or {}
