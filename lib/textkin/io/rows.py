"""Input rows in the one form that the stages read."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from textkin.arrays import Ints, string_bytes
from textkin.errors import InputError
from textkin.io.columns import Columns, listed
from textkin.io.embeddings import check_finite, to_vectors
from textkin.io.formats.cells import as_text, without_views
from textkin.io.formats.nested import paths_in
from textkin.io.formats.records import Layout, Records, with_distinct_names
from textkin.io.label_cells import as_lists

# Work on distinct words is repeated in each batch, so batches are large.
BATCH_BYTES = 10 * 2**20
BATCH_ROWS = 100_000
LARGEST_DOCUMENT = 32 * 2**20
# Reasons for a reject that ordinary inputs have too.
EMPTY_TEXT, NO_VECTOR = "its text is empty", "it has no vector"
NO_ID = "it has no id"
STRAY_FILE = "it is not a .txt file or a table"
BYTES_PER_ROW = 100
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\u200b\ufeff"
# UTF-8 that was read as cp1252 and saved again: Ã© for é, â€™ for ’, and three such letters for each Chinese
# character. As bytes, since all start with C3, and a search for one byte is quick.
_SECOND_HALF = r"(?:\xC2[\x80-\xBF]|[\xC5\xC6\xCB].|\xE2[\x80\x82\x84].)"
_ENCODED_TWICE = (
    rf"(?s)\xC3(?:[\x82\x83]{_SECOND_HALF}|\xA2(?:\xE2\x82\xAC|\xC2\x80)"
    rf"|[\xA3-\xA9]{_SECOND_HALF}{{2}}\xC3[\xA3-\xAF]{_SECOND_HALF}{{2}})"
)
_REPLACEMENT_CHARACTER = r"\xEF\xBF\xBD"
_SPREADSHEET_ERROR = r"#(?:N/A|NAME\?|(?:NULL|NUM|REF|VALUE|DIV/0|SPILL|CALC)!)"


@dataclass(frozen=True)
class Rows:
    """A batch of input rows, rejects included.

    `metadata` has id, label, source, reason (null unless the row is a
    reject), hash, bytes, damaged (it holds U+FFFD), garbled (it was encoded twice), vector_hash and width.
    Where a cell may hold several labels, `labels` has them all.
    """

    metadata: pa.Table
    texts: pa.StringArray
    vectors: pa.Array | None
    kept: pa.Table
    columns: Columns
    layouts: tuple[Layout, ...]  # of the files that the rows are from


def to_rows(records: Records, columns: Columns, made_ids: pa.Array, sources: pa.Array) -> Iterator[Rows]:
    """Batches of about equal size. `columns` are spelled as in the table."""
    table, count = without_views(with_distinct_names(records.table)), len(records.table)
    kept = without_views(with_distinct_names(records.as_saved or table).select(columns.keep))
    parts = [_texts(table, name).fill_null("") for name in columns.text] or [pa.repeat(_large(""), count)]
    if len(parts) > 1:
        parts = [pc.if_else(_is_blank(part), _large(""), part) for part in parts]
    # A blank line ends a sentence, so a title does not run into its body.
    texts = pc.binary_join_element_wise(*parts, _large("\n\n")) if len(parts) > 1 else parts[0]
    ids = _names(table, columns.id) if columns.id else made_ids
    labels = _labels(table, columns.label) if columns.label else {"label": pa.nulls(count, pa.string())}
    vectors = to_vectors(table[columns.vector].combine_chunks(), columns.vector) if columns.vector else None
    sizes = pc.binary_length(texts).to_numpy()

    reasons = np.full(count, None, object)
    reasons[np.asarray(ids.is_null())] = NO_ID
    if vectors is not None:
        check_finite(vectors, ids)
        widths = pc.list_value_length(vectors).fill_null(0).to_numpy()
        reasons[widths == 0] = NO_VECTOR
    elif columns.needs_text:
        reasons[np.asarray(_is_blank(texts))] = EMPTY_TEXT
    reasons[sizes > LARGEST_DOCUMENT] = f"its text is longer than {LARGEST_DOCUMENT >> 20} MB"
    reasons[list(records.problems)] = list(records.problems.values())
    metadata = pa.table({"id": ids, **labels, "source": sources, "reason": pa.array(reasons, pa.string())})

    for rows in cut_into_batches(sizes if vectors is None else sizes + 4 * widths, BATCH_BYTES):
        # `take` copies: a slice would drag its whole table along when it is pickled.
        batch_texts = (
            texts.take(pa.array(rows, mask=sizes[rows] > LARGEST_DOCUMENT)).fill_null("").cast(pa.string())
        )
        batch_vectors = None if vectors is None else vectors.take(rows)
        batch_metadata = _with_measures(metadata.take(rows), batch_texts, batch_vectors)
        yield Rows(
            batch_metadata, batch_texts, batch_vectors, kept.take(rows), columns, (records.full_layout,)
        )


def bundles[Item](
    sized: Iterable[tuple[Item, int]], size_wanted: int | None = None
) -> Iterator[tuple[Item, ...]]:
    """Consecutive items, by default about a batch's worth at a time."""
    bundle, total = [], 0
    for item, size in sized:
        bundle.append(item)
        if (total := total + size) >= (size_wanted or BATCH_BYTES // 2):
            yield tuple(bundle)
            bundle, total = [], 0
    if bundle:
        yield tuple(bundle)


def cut_into_batches(sizes: Ints, batch_bytes: int) -> Iterator[Ints]:
    """The rows of each, from the bytes of every row."""
    ends = np.cumsum(sizes + BYTES_PER_ROW)
    cuts = np.linspace(0, ends[-1], -(-ends[-1] // batch_bytes) + 1)
    return (np.arange(*span) for span in pairwise(np.unique(np.searchsorted(ends, cuts, "right"))))


def _with_measures(metadata: pa.Table, texts: pa.Array, vectors: pa.Array | None) -> pa.Table:
    measures = {
        "hash": _hashes(texts),
        "bytes": pc.binary_length(texts),
        "damaged": _holding(texts, _REPLACEMENT_CHARACTER),
        "garbled": _holding(texts, _ENCODED_TWICE),
    }
    if vectors is not None:
        measures |= {"vector_hash": _hashes(vectors), "width": pc.list_value_length(vectors).fill_null(0)}
    return pa.table(dict(zip(metadata.column_names, metadata.columns, strict=True)) | measures)


def _holding(texts: pa.Array, rare_bytes: str) -> pa.Array:
    """One search of all the texts' bytes usually finds nothing, and spares a search of each."""
    data = texts.buffers()[2]
    whole = pa.Array.from_buffers(
        pa.binary(), 1, [None, pa.py_buffer(np.array([0, data.size], np.int32)), data]
    )
    if not pc.match_substring_regex(whole, rare_bytes)[0].as_py():
        return pa.repeat(False, len(texts))
    return pc.match_substring_regex(texts.view(pa.binary()), rare_bytes)


def _hashes(cells: pa.Array) -> Ints:
    """Of each string or list, straight from its bytes."""
    if cells.type == pa.string():
        data, offsets = string_bytes(cells)
    else:
        data, offsets = cells.values.to_numpy(zero_copy_only=False), cells.offsets.to_numpy()
    view = data.data
    return np.array(
        [xxh3_64_intdigest(view[start:end]) for start, end in pairwise(offsets.tolist())], np.uint64
    )


def _large(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def _texts(table: pa.Table, name: str) -> pa.Array:
    """A list of strings, such as a ticket's comments, is one text."""
    column = table[name]
    if getattr(column.type, "value_type", None) in (pa.string(), pa.large_string()) and pa.types.is_nested(
        column.type
    ):
        texts = (cell and "\n\n".join(filter(None, cell)) for cell in column.to_pylist())
        return pa.array([text or None for text in texts], pa.large_string())
    return _strings(table, name)


def _strings(table: pa.Table, name: str) -> pa.Array:
    column = table[name]
    with suppress(pa.ArrowException):
        if not pa.types.is_nested(column.type):
            return as_text(column).combine_chunks()
    if (paths := list(paths_in(name, column.type))) != [name]:
        raise InputError(f"The column {name!r} holds fields; name one of: {listed(paths)}.")
    raise InputError(f"The column {name!r} holds {column.type}, not text; name another.")


def _is_blank(cells: pa.Array) -> pa.Array:
    return pc.match_substring_regex(cells, f"^[{_SPACES}]*(?:{_SPREADSHEET_ERROR}[{_SPACES}]*)?$")


def _names(table: pa.Table, name: str) -> pa.Array:
    return trimmed(_strings(table, name))


def trimmed(cells: pa.Array) -> pa.Array:
    """Ids, labels or categories: as typed but for outer spaces, and null where blank."""
    cells = pc.utf8_trim(cells, _SPACES).cast(pa.string())
    return pc.if_else(_is_blank(cells), None, cells)


def _labels(table: pa.Table, name: str) -> dict[str, pa.Array]:
    lists = as_lists(table[name])
    cells = _names(table if lists is None else pa.table({name: lists.values}), name)
    cells = pc.utf8_normalize(cells, "NFC")  # macOS stores a folder's accents apart from their letters
    if lists is None:
        return {"label": cells}
    lists = pa.ListArray.from_arrays(lists.offsets, cells)
    firsts = [min(filter(None, labels), default=None) for labels in lists.to_pylist()]
    return {"label": pa.array(firsts, pa.string()), "labels": lists}
