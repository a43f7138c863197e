"""Renders the report. Every value is escaped, and the page's policy allows only its own script and style."""

import base64
import hashlib
from pathlib import Path

import jinja2
from markupsafe import Markup

from threadkeeper.core.formatting import escape_control_characters, format_count, format_local_time, format_size
from threadkeeper.core.paths import shorten_path
from threadkeeper.core.redaction import redact_secrets
from threadkeeper.report.content import ReportContent

ASSET_DIRECTORY = Path(__file__).with_name("assets")
SIGNATURE = "<!doctype html><!-- threadkeeper report -->"
"""The start of every report. Only a file that has it is overwritten."""


def render_page(content: ReportContent, language: str) -> str:
    """Return the HTML, which holds both languages and opens in `language`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSET_DIRECTORY),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_sanitize_value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "size": format_size,
        "count": format_count,
        "time": format_local_time,
        "number": "{:,}".format,
        "short_path": shorten_path,
    }
    style, script = ((ASSET_DIRECTORY / name).read_text(encoding="utf-8") for name in ("report.css", "report.js"))
    policy = f"default-src 'none'; style-src {_format_hash_source(style)}; script-src {_format_hash_source(script)}"
    template = environment.get_template("report.html")
    return SIGNATURE + template.render(
        content._asdict(), language=language, policy=policy, style=Markup(style), script=Markup(script)
    )


def _sanitize_value(value: object) -> object:
    """Users edit notes by hand, so a secret can be in any text."""
    return escape_control_characters(redact_secrets(value)) if type(value) is str else value


def _format_hash_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
