"""Expected failures. Each message names the cause and what to do next."""

from threadkeeper.core.formatting import Text, convert_to_text


class ThreadkeeperError(Exception):
    """A failure that entry points report without a traceback.

    `str(error)` is English. A failure that usually reaches a chat or a finding is raised with a Text.
    """

    def __init__(self, message: str | Text = "") -> None:
        self.text = convert_to_text(message)
        super().__init__(self.text.en)


class ConfigError(ThreadkeeperError):
    """A configuration file is invalid."""

    def __init__(self, path: str, line: int, cause: str) -> None:
        super().__init__(f"{path}:{line}: {cause}")


class UnreadableFileError(ThreadkeeperError):
    """One input cannot be read. Callers report it and continue with the other inputs."""

    def __init__(self, path: str, cause: str | Text) -> None:
        self.path = path
        self.cause = convert_to_text(cause)
        super().__init__(Text(f"{path}: {self.cause.en}", f"{path}：{self.cause.zh}"))


class ConflictError(ThreadkeeperError):
    """The target of a change was modified after the change was planned or applied."""


class StorageError(ThreadkeeperError):
    """The user's stored data is damaged, or was written by a newer version."""


class DamagedDataError(StorageError):
    """A file of the user's data is damaged. It is never replaced automatically."""

    def __init__(self, path: object, cause: object) -> None:
        super().__init__(
            f"{path} is damaged ({cause}). Restore it from a backup, or move it aside to continue without its content."
        )
