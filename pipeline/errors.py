"""Every error that tfprof-etl raises on purpose. The command line prints these without a traceback."""


class Error(Exception):
    """The base class. A message names the file or option, the cause, and the next thing to try."""


class ProfileError(Error):
    """A file that looks like a profile cannot be read."""

    def __init__(self, path: str, cause: str) -> None:
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


class StoreError(Error):
    """The store is missing, damaged, unwritable, or from a newer release."""


class OptionError(Error):
    """An option's value is wrong whatever the store holds, such as a bad regex."""


class QueryError(Error):
    """The store cannot answer: an unknown run or step, a view without data, or faulty SQL."""
