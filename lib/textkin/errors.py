"""The errors that textkin raises on purpose."""


class TextkinError(Exception):
    """The base of every error that textkin raises on purpose."""


class InputError(TextkinError, ValueError):
    """The input or options are wrong. The message is one sentence that says what to do."""


class DamageError(InputError):
    """A stored file is not what was written."""

    @classmethod
    def at(cls, address: object) -> DamageError:
        return cls(f"{address} is missing or damaged; restore it, or make the run again.")
