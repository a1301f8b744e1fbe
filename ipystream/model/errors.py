"""The exceptions that ipystream raises of its own."""


class LimitError(ValueError):
    """The input went past a size limit. Pass a higher one as an option to allow more.

    option  the name of the option, such as "max_chars"
    limit   the value that it had
    """

    def __init__(self, what: str, option: str, limit: int) -> None:
        super().__init__(what, option, limit)
        self.option = option
        self.limit = limit

    def __str__(self) -> str:
        return f"{self.args[0]} is past the limit {self.option}={self.limit:,}; pass a higher one"


class ProviderError(RuntimeError):
    """The provider reported an error that its client did not raise."""
