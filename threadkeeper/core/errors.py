"""Expected failures. Each message names the cause and what to do next."""


class ThreadkeeperError(Exception):
    """A failure that entry points report without a traceback."""


class ConfigError(ThreadkeeperError):
    """A configuration file is invalid."""

    def __init__(self, path: str, line: int, cause: str) -> None:
        super().__init__(f"{path}:{line}: {cause}")


class UnreadableFileError(ThreadkeeperError):
    """One input cannot be read. Callers report it and continue with the other inputs."""

    def __init__(self, path: str, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
        self.path = path
        self.cause = cause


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
