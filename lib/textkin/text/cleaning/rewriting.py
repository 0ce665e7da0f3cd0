"""Changing only the texts that need it. Arrow finds them in linear time, without the GIL."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc


def replace_where(texts: pa.Array, signs: str, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """`change` gets all the texts that the regular expression `signs` matches."""
    return replace_marked(texts, pc.match_substring_regex(texts, signs), change)


def replace_marked(texts: pa.Array, marked: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    return pc.replace_with_mask(texts, marked, change(texts.filter(marked))) if marked.true_count else texts


def rewrite(texts: pa.Array, signs: str, change: Callable[[str], str]) -> pa.Array:
    """The same, one text at a time."""
    return replace_where(texts, signs, lambda found: pa.array(map(change, found.to_pylist()), found.type))
