"""What every parser returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa


@dataclass(frozen=True)
class Records:
    """A file's rows under the file's own column names. A row that could not be parsed is all null."""

    table: pa.Table
    lines: Sequence[int]  # where each row is in the file, from 1
    problems: dict[int, str] = field(default_factory=dict)  # by row


def column_key(name: str) -> str:
    """Column names match whatever their case and spacing."""
    return "".join(name.casefold().replace("_", " ").split())


def to_column(cells: Sequence[Any]) -> pa.Array:
    """Typed where the cells agree on a type, and text where they do not."""
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):
        # Encoding replaces the lone surrogates that cut-off emoji leave in JSON.
        texts = [None if _is_missing(cell) else str(cell).encode("utf-8", "replace") for cell in cells]
        return pa.array(texts, pa.string())


def _is_missing(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float) and cell != cell)
