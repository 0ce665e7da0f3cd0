import gzip

import pytest

from textkin.storage.columns import Columns
from textkin.storage.inputs import pieces_of
from textkin.storage.pieces import with_small_files_joined
from textkin.storage.tables import Reading


def read(*inputs, encoding=None, sheet=None, format=None, header=True, **columns):
    """(id, text, label) for a document, and (id, reason) for a reject."""
    reading = Reading(Columns(**columns), encoding, sheet, format, header)
    return [
        (facts["id"], facts["reason"]) if facts["reason"] else (facts["id"], text, facts["label"])
        for piece in with_small_files_joined(pieces_of(inputs, format))
        for rows in piece.read(reading)
        for facts, text in zip(rows.facts.to_pylist(), rows.texts.to_pylist(), strict=True)
    ]


@pytest.fixture
def save(tmp_path):
    def write(name, content, encoding="utf-8"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        data = content.encode(encoding) if isinstance(content, str) else content
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return write
