"""Calls a method of the running gateway through OpenClaw's command line, which takes the token from its config."""

import json
import subprocess
from typing import Any

from threadkeeper.core.errors import ConflictError, ThreadkeeperError
from threadkeeper.core.redaction import redact_secrets
from threadkeeper.runtimes.shared.processes import find_command
from threadkeeper.runtimes.shared.transcripts.jsonl import OBJECT_DECODER, decode_record

TIMEOUT_SECONDS = 600
"""The gateway copies all rows of the thread before it answers."""
MAX_CAUSE_LENGTH = 300


def find_executable() -> str:
    if executable := find_command("openclaw"):
        return executable
    raise ThreadkeeperError("`openclaw` is not on PATH, and only its gateway can move the bookmark; add it to PATH")


def call_gateway(method: str, **parameters: str) -> Any:
    """Return the result. Raise ConflictError if a turn is running, and ThreadkeeperError for any other failure."""
    options = ["--json", "--timeout", str(TIMEOUT_SECONDS * 1000), "--params", json.dumps(parameters)]
    try:
        result = subprocess.run(
            [find_executable(), "gateway", "call", method, *options],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT_SECONDS + 60,
        )
    except subprocess.TimeoutExpired as error:
        raise ThreadkeeperError(f"OpenClaw did not answer {method}; check `openclaw gateway status`") from error
    # Warnings about the config can precede the JSON.
    response = decode_record(OBJECT_DECODER, "".join(f"\n{result.stdout}".partition("\n{")[1:]))
    if result.returncode == 0 and response is not None:
        return response
    failure = (response or {}).get("error")
    message = failure.get("message") if isinstance(failure, dict) else result.stderr or result.stdout
    cause = redact_secrets(" ".join(str(message).split()))[:MAX_CAUSE_LENGTH]
    if "agent is working" in cause:
        raise ConflictError("OpenClaw is in the middle of a turn, so its bookmark stays. Run the command again.")
    raise ThreadkeeperError(f"OpenClaw's gateway failed {method} ({cause}); check `openclaw gateway status`")
