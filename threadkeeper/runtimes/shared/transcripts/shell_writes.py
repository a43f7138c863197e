"""Finds the files that a shell command or a patch writes. Nothing is executed, and only `$HOME` is expanded."""

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from threadkeeper.core.threads import FileWrite
from threadkeeper.runtimes.shared.transcripts.file_writes import build_file_write

PATCH_START = "*** Begin Patch"
_WRITE_HINT = re.compile(r">(?!&| ?/dev/null)|\b(?:tee|sed|perl|cp|mv|apply_?patch|(?:Add|Set)-Content|Out-File)\b")
_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*|\\\n)
      | (?P<operator><<<|<<-?|\d?>&[\d-]|[\d&]?>[>|]?|&&|\|\||[\n;|&()<`])
      | (?P<word>(?:'[^']*+'|"(?:[^"\\]++|\\.)*+"|\\.|[^\s;|&()<>'"\\`]++)++)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r"""\$?'([^']*+)'|"((?:[^"\\]++|\\.)*+)"|\\([^\w.])""", re.DOTALL)
_PATCH_HEADER = re.compile(r"\*\*\* (Add File|Update File|Delete File|Move to): (.+)")
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "powershell", "pwsh"})
_PREFIX_WORDS = frozenset({"sudo", "env", "command", "then", "else", "do", "{", "!"})
_MAX_SHELL_DEPTH = 3


@dataclass
class _Command:
    words: list[str] = field(default_factory=list)
    output_paths: list[str] = field(default_factory=list)
    input_text: str = ""
    is_piped: bool = False
    """Its input is the output of the previous command."""


def find_shell_writes(command: str | Sequence[str], directory: str, line: int, depth: int = 0) -> Iterator[FileWrite]:
    """Yield the writes of `command`, a script or an argument list that runs in `directory`."""
    if isinstance(command, str) and not _WRITE_HINT.search(command):
        return
    text = ""
    for parsed in _parse_script(command) if isinstance(command, str) else [_Command(list(command))]:
        name, arguments = _split_program(parsed.words)
        text = parsed.input_text or _get_printed_text(name, arguments) or (text if parsed.is_piped else "")
        if name == "cd" and arguments:
            directory = os.path.join(directory, os.path.expanduser(_expand_home(arguments[-1])))
        elif name in _SHELLS and len(arguments) > 1 and depth < _MAX_SHELL_DEPTH:
            yield from find_shell_writes(arguments[-1], directory, line, depth + 1)
        elif name in ("apply_patch", "applypatch"):
            yield from find_patch_writes("\n".join([text, *arguments]), directory, line)
        targets = [(path, text) for path in parsed.output_paths] + _list_argument_targets(name, arguments, text)
        for path, added_text in targets:
            expanded = _expand_home(path)
            if not re.search(r"^(?:/dev/|$)|[$*\n]", expanded):
                yield build_file_write(line, expanded, added_text, directory)


def find_patch_writes(patch: str, directory: str, line: int) -> Iterator[FileWrite]:
    """Yield the files that a patch in the `apply_patch` format adds or updates, with their added lines."""
    sections: list[tuple[str, list[str]]] = []
    for patch_line in patch.splitlines():
        if header := _PATCH_HEADER.match(patch_line):
            if header[1] == "Move to" and sections:
                sections.pop()
            sections.append(("" if header[1] == "Delete File" else header[2].strip(), []))
        elif sections and patch_line.startswith("+"):
            sections[-1][1].append(patch_line[1:])
    for path, added_lines in sections:
        if path:
            yield build_file_write(line, path, "\n".join(added_lines), directory)


def _parse_script(script: str) -> list[_Command]:
    commands, position, operator = [_Command()], 0, ""
    heredocs: list[tuple[str, _Command]] = []
    while token := _TOKEN.search(script, position):
        position, command = token.end(), commands[-1]
        if token["word"]:
            word = _remove_quotes(token["word"])
            if operator == "<<<":
                command.input_text = word
            elif operator.startswith("<<"):
                heredocs.append((word, command))
            elif ">" in operator:
                command.output_paths.append(word)
            elif not operator:
                command.words.append(word)
            operator = ""
        elif symbol := token["operator"]:
            operator = symbol if ("<" in symbol or ">" in symbol) and ">&" not in symbol else ""
            if not operator and ">&" not in symbol:
                commands.append(_Command(is_piped=symbol == "|"))
            while symbol == "\n" and heredocs:
                delimiter, reader = heredocs.pop(0)
                reader.input_text, position = _read_heredoc(script, position, delimiter)
    # In `[[ a > b ]]`, the operator compares.
    return [command for command in commands if "[[" not in command.words and "]]" not in command.words]


def _read_heredoc(script: str, start: int, delimiter: str) -> tuple[str, int]:
    """Return the body that begins at `start`, and the position after its delimiter."""
    end = re.compile(rf"(?m)^[ \t]*{re.escape(delimiter)}\r?$").search(script, start)
    return (script[start : end.start()], end.end()) if end else (script[start:], len(script))


def _remove_quotes(word: str) -> str:
    def replace_match(match: re.Match[str]) -> str:
        return re.sub(r'\\([\\"$`])', r"\1", match[2]) if match[2] else match[1] or match[3] or ""

    return _QUOTED.sub(replace_match, word)


def _expand_home(path: str) -> str:
    return re.sub(r"^\$(?:HOME\b|\{HOME})", "~", path.replace("\0", ""))


def _split_program(words: list[str]) -> tuple[str, list[str]]:
    for index, word in enumerate(words):
        if word not in _PREFIX_WORDS and not re.match(r"\w+=", word):
            return re.split(r"[/\\]", word)[-1].lower().removesuffix(".exe"), words[index + 1 :]
    return "", []


def _get_printed_text(name: str, arguments: list[str]) -> str:
    if name not in ("echo", "printf"):
        return ""
    words = [word for word in arguments if word not in ("-e", "-n", "--")]
    if name == "printf" and len(words) > 1:
        return "\n".join(words[1:])
    return " ".join(words).replace("\\n", "\n")


def _list_argument_targets(name: str, arguments: list[str], input_text: str) -> list[tuple[str, str]]:
    """Return the path and added text of each file that the program itself writes."""
    operands = [word for word in arguments if word and not re.match(r"--?[\w-]+(?:[=.]\S*)?$", word)]
    if name == "tee":
        return [(path, input_text) for path in operands]
    if name in ("cp", "mv") and len(operands) == 2:
        is_directory = operands[1].endswith(("/", "."))
        return [(os.path.join(operands[1], os.path.basename(operands[0])) if is_directory else operands[1], "")]
    if name in ("add-content", "set-content", "out-file") and operands:
        return [(operands[0], " ".join(operands[1:]) or input_text)]
    if name in ("sed", "perl") and any(re.match(r"-[Enprsz0]*i|--in-place", word) for word in arguments):
        scripts = [word for option, word in itertools.pairwise(arguments) if option == "-e"]
        scripts = scripts or operands[:1]
        return [(path, "\n".join(scripts)) for path in operands if path not in scripts]
    return []
