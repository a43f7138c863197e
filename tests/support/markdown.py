"""Parses and generates instruction text."""

import itertools

from threadkeeper.core.instructions import InstructionFile
from threadkeeper.core.markdown.statements import parse_statements

SENTENCES = ("Use tool{} here.", "不要用工具{}。", "Run `make a{}. b` first.", "**Keep file{} short.**", "~~Use v{}.~~")
BLOCKS = (
    "{} {} {}\n",
    "{}\n{}\n",
    "- {}\n- {} {}\n",
    "* {}\n\n* {}\n",
    "1. {}\n2. {}\n   {}\n",
    "- {}\n  - {}\n    - {}\n- {}\n",
    "- {}\n\n  {}\n",
    "- **Label**: {} {}\n",
    "- [x] {}\n",
    "> {}\n> {}\n",
    "Never:\n1. {}\n2. {}\n",
    "| A | B |\n|---|---|\n| {} | x |\n| {} | y |\n",
    "```sh\nmake all\nmake test\n```\n",
    "<!-- status: superseded -->\n- {}\n",
    "<rules>\n{}\n</rules>\n",
    "# Shop\n",
    "## Backend\n",
    "## Rules\n",
    "## Deprecated\n",
)


def parse_text(text):
    return parse_statements(InstructionFile(path="/CLAUDE.md", text=text, layer="project", runtimes=("claude-code",)))


def generate_markdown(generator):
    """Return a random document in which each sentence is unique."""
    sentences = (generator.choice(SENTENCES).format(number) for number in itertools.count())
    blocks = [block.format(*itertools.islice(sentences, 4)) for block in generator.choices(BLOCKS, k=6)]
    text = "\n".join(blocks)
    return text if generator.random() < 0.7 else text.rstrip("\n")
