"""The messages for instructions that do not load."""

from threadkeeper.core.formatting import Text
from threadkeeper.core.instructions import InstructionFile, LoadProblem
from threadkeeper.core.paths import shorten_path


class ProblemList:
    """Collects the load problems of one runtime. `title` is the runtime's name as users write it."""

    def __init__(self, title: str, workspace: str) -> None:
        self.title = title
        self.workspace = workspace
        self.items: list[LoadProblem] = []

    def add_limit(
        self, file: InstructionFile, first_line: int, last_line: int, limit: Text, is_certain: bool = True
    ) -> None:
        """Report that the lines from `first_line` to `last_line` are cut."""
        name = self._shorten_path(file.path)
        noun, span = ("lines", f"{first_line}-{last_line}") if last_line > first_line else ("line", str(first_line))
        self.items.append(
            LoadProblem(
                cause="limit",
                path=file.path,
                line=first_line,
                quote=file.text.split("\n")[first_line - 1],
                message=Text(
                    f"{self.title} does not load {noun} {span} of {name}: {limit.en}.",
                    f"{self.title} 不会加载 {name} 的第 {span} 行：{limit.zh}。",
                ),
                advice=Text(
                    f"Shorten {name}, or move details to other files and link to them.",
                    f"精简 {name}，或者把细节移到其他文件，只保留链接。",
                ),
                is_certain=is_certain,
            )
        )

    def add_disabled(self, path: str, text: str, reason: Text, advice: Text, is_certain: bool) -> None:
        """Report that the whole file `path`, whose content is `text`, is skipped."""
        lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        if not lines:
            return
        line, quote = next((item for item in lines if not item[1].startswith(("#", "---"))), lines[0])
        name = self._shorten_path(path)
        self.items.append(
            LoadProblem(
                cause="disabled",
                path=path,
                line=line,
                quote=quote,
                message=Text(
                    f"{self.title} does not load {name}, because {reason.en}.",
                    f"{self.title} 不会加载 {name}，因为{reason.zh}。",
                ),
                advice=advice,
                is_certain=is_certain,
            )
        )

    def add_broken_import(
        self, file: InstructionFile, line: int, target: str, reason: Text, advice: Text, is_certain: bool
    ) -> None:
        name = self._shorten_path(file.path)
        self.items.append(
            LoadProblem(
                cause="broken-import",
                path=file.path,
                line=line,
                quote=file.text.split("\n")[line - 1],
                target=target,
                message=Text(f"{name} imports @{target}, {reason.en}.", f"{name} 导入了 @{target}，{reason.zh}。"),
                advice=advice,
                is_certain=is_certain,
            )
        )

    def add_broken_link(self, file: InstructionFile, line: int, target: str) -> None:
        name = self._shorten_path(file.path)
        self.items.append(
            LoadProblem(
                cause="broken-link",
                path=file.path,
                line=line,
                quote=file.text.split("\n")[line - 1],
                target=target,
                message=Text(
                    f"The memory index {name} links to {target}, which does not exist.",
                    f"记忆索引 {name} 链接到 {target}，但该文件不存在。",
                ),
                advice=Text(
                    f"Restore {target}, or correct or remove the link.", f"恢复 {target}，或者更正、删除这个链接。"
                ),
            )
        )

    def add_unreadable(self, path: str, cause: Text, advice: Text, is_certain: bool) -> None:
        name = self._shorten_path(path)
        self.items.append(
            LoadProblem(
                cause="unreadable",
                path=path,
                line=1,
                quote=name,
                message=Text(f"{name} was not checked: {cause.en}.", f"未能检查 {name}：{cause.zh}。"),
                advice=advice,
                is_certain=is_certain,
            )
        )

    def _shorten_path(self, path: str) -> str:
        return shorten_path(path, self.workspace)
