"""Labels as people and programs write them in a cell."""

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

# As JSON, pandas and NumPy spell a list in a cell. Without the quotes, [0, 10] may be a class.
_QUOTED = r"""(?:"[^"]*"|'[^']*')"""
_SPELLED_LIST = rf"^\[\s*(?:{_QUOTED}[,\s]*)*\]$"


def label_key(label: str) -> str:
    """Labels that differ only in case, width or spacing are one."""
    # One letter is a code, and its case may be all that tells it from another.
    if len(label) == 1:
        return label
    plain = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    # pandas saves 3 as 3.0 in a column that has gaps.
    return plain.removesuffix(".0") if re.fullmatch(r"-?\d+\.0", plain) else plain


def as_lists(column: pa.ChunkedArray) -> pa.ListArray | None:
    """Each row's labels, if the column holds lists of them."""
    if hasattr(column.type, "value_field"):
        return pa.array(column.to_pylist(), pa.list_(column.type.value_type))
    if column.type not in (pa.string(), pa.large_string()):
        return None
    is_list = pc.match_substring_regex(column, _SPELLED_LIST)
    if not pc.any(is_list).as_py():
        return None
    cells = zip(column.to_pylist(), is_list.to_pylist(), strict=True)
    lists = [[item[1:-1] for item in re.findall(_QUOTED, cell)] if many else [cell] for cell, many in cells]
    return pa.array(lists, pa.list_(pa.string()))
