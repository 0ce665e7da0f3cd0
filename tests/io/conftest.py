import gzip

import pytest

from textkin.io.columns import Columns
from textkin.io.inputs import splits_of
from textkin.io.splits import with_small_files_joined
from textkin.io.tables import Reading


def read(*inputs, encoding=None, sheet=None, format=None, header=True, **columns):
    """(id, text, label) for a document, and (id, reason) for a reject."""
    reading = Reading(Columns(**columns), encoding, sheet, format, header)
    return [
        (metadata["id"], metadata["reason"])
        if metadata["reason"]
        else (metadata["id"], text, metadata["label"])
        for split in with_small_files_joined(splits_of(inputs, format))
        for rows in split.read(reading)
        for metadata, text in zip(rows.metadata.to_pylist(), rows.texts.to_pylist(), strict=True)
    ]


@pytest.fixture
def save(tmp_path):
    def write(name, content, encoding="utf-8"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        data = content.encode(encoding) if isinstance(content, str) else content
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return write
