"""The user's own vectors, from lists of numbers, Spark ML vectors or their text."""

import json
from typing import Any

import numpy as np
import pyarrow as pa

from textkin.errors import InputError

VECTOR = pa.large_list(pa.float32())


def to_vectors(cells: pa.Array, name: str) -> pa.Array:
    try:
        if pa.types.is_struct(cells.type):
            return pa.array([cell and _from_spark(cell) for cell in cells.to_pylist()], VECTOR)
        if cells.type in (pa.string(), pa.large_string()):
            return pa.array([json.loads(cell or "null") for cell in cells.to_pylist()], VECTOR)
        return cells.cast(VECTOR, safe=False)
    except pa.ArrowException, ValueError, LookupError, TypeError, RecursionError:
        raise InputError(
            f"The column {name!r} does not hold lists of numbers; check --vector-column."
        ) from None


def _from_spark(vector: dict[str, Any]) -> Any:
    if vector["indices"] is None:
        return vector["values"]
    dense = np.zeros(vector["size"], np.float32)
    dense[vector["indices"]] = vector["values"]
    return dense


def check_finite(vectors: pa.Array, ids: pa.Array) -> None:
    bad = np.flatnonzero(~np.isfinite(vectors.flatten().to_numpy(zero_copy_only=False)))
    if len(bad):
        row = np.searchsorted(vectors.offsets.to_numpy() - vectors.offsets[0].as_py(), bad[0], "right") - 1
        raise InputError(
            f"The vector of {ids[row].as_py()!r} holds a NaN, an infinity or a gap; repair or drop that row."
        )
