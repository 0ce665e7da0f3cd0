"""Patterns in the addresses of an S3-compatible server (moto) on loopback."""

import pytest
from moto.server import ThreadedMotoServer
from pyarrow import fs

from tests.io.conftest import read
from textkin.errors import InputError


@pytest.fixture
def bucket(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    query = f"scheme=http&region=us-east-1&endpoint_override=127.0.0.1:{server.get_host_and_port()[1]}"
    address = f"s3://key:secret@patterns/{{}}?{query}&allow_bucket_creation=true"
    store, _ = fs.FileSystem.from_uri(address.format(""))
    store.create_dir("patterns")
    for key in ("in/label=a/1.csv", "in/label=b/2.csv", "in/label=b/3.jsonl", "in/label=b/_SUCCESS"):
        with store.open_output_stream(f"patterns/{key}") as stream:
            stream.write(b"text\nred wine" if key.endswith("csv") else b'"green tea"')
    yield address.format
    server.stop()


def test_a_pattern_is_expanded_folder_by_folder(bucket):
    assert read(bucket("in/*/*.csv")) == [("1.csv:1", "red wine", "a"), ("2.csv:1", "red wine", "b")]
    assert [row[1] for row in read(bucket("in/label=[b]/*"))] == ["red wine", "green tea"]
    with pytest.raises(InputError, match=r"s3://patterns/in/\*/\*.txt does not exist"):
        read(bucket("in/*/*.txt"))
