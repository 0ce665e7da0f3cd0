"""Keeping the input's words out of what a `train` run says of itself. Its folder gets handed over."""

import re
import traceback

import pyarrow as pa
import pyarrow.compute as pc

from textkin.errors import TextkinError
from textkin.io.rows import EMPTY_TEXT, NO_VECTOR
from textkin.stages.read.rejects import REPEAT

_QUOTED = re.compile(r"""(?<!\w)['"].*['"]""", re.DOTALL)


def redact_rejects(rejects: pa.Table) -> pa.Table:
    """In a row that could not be read, what stands in the place of the id may be a piece of its text."""
    was_read = pc.is_in(rejects["reason"], pa.array([REPEAT, EMPTY_TEXT, NO_VECTOR]))
    return rejects.set_column(
        rejects.column_names.index("id"), "id", pc.if_else(was_read, rejects["id"], None)
    )


def redact_error(error: BaseException) -> tuple[str, list[str]]:
    """Its message and traceback. textkin's messages put the input in quotes; a library's may not."""
    message = _QUOTED.sub("'...'", str(error)) if isinstance(error, TextkinError) else ""
    return message, traceback.format_tb(error.__traceback__)
