"""The errors that textkin raises on purpose."""


class TextkinError(Exception):
    """The base of every error that textkin raises on purpose."""


class InputError(TextkinError, ValueError):
    """The input or options are wrong. The message is one sentence that says what to do."""
