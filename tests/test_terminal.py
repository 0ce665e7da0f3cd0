"""Whatever is in a name or a cell, and whatever the terminal's encoding."""

import io
import json
import os
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import textkin
from textkin.reporting.terminal import show

HOSTILE = "\x1b]0;x\x07\x9b2J\u202e\x7f"
OBEYED = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
ENCODINGS = ["utf-8", "ascii", "latin-1", "gbk"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {f"é猫😀{HOSTILE}": "红色 苹果 apples", "b": "printer paper"}
    rows = [
        {"id": f"{label}{n}", "text": f"{text} word{n}", "label": label, HOSTILE: ""}
        for label, text in texts.items()
        for n in range(3)
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("cluster {}\n.csv", 2),
        ("cluster in.jsonl --{}", 2),
        ("cluster in.jsonl --text-column absent", 2),
        ("train in.jsonl --classifier bayes -o {} --export {}.csv", 0),
    ],
)
def test_no_control_code_is_printed(cli, command, status):
    found, output, errors = cli(*command.replace("{}", HOSTILE).split(" "))
    assert found == status
    assert not OBEYED.search(output + errors)
    assert not status or len(errors.splitlines()) == 1


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_any_encoding_gets_the_summary_and_the_same_json(cli, monkeypatch, encoding):
    printed = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(printed, encoding))
    assert cli("train", "in.jsonl", "--classifier", "bayes", "-o", "run")[0] == 0
    summary = printed.getvalue()
    assert "apples" in summary.decode(encoding)
    assert cli("evaluate", "run", "--truth", "in.jsonl", "--json")[0] == 0
    scores = printed.getvalue()[len(summary) :].decode()
    assert json.loads(scores) == textkin.evaluate("run", truth="in.jsonl")
    assert not OBEYED.search(scores)


@given(st.text(), st.sampled_from(ENCODINGS))
def test_json_keeps_its_values(text, encoding):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    show(json.dumps([text], ensure_ascii=False), stream)
    assert json.loads(stream.buffer.getvalue()) == [text]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
@pytest.mark.parametrize(
    "command",
    ["{}.jsonl", "caf*.jsonl", ".", "in.jsonl -o {}", "in.jsonl --export {}.csv", "in.jsonl --config {}"],
)
def test_a_name_that_is_not_utf8_gets_a_sentence(cli, command):
    name = os.fsdecode(b"caf\xe9")
    os.link("in.jsonl", f"{name}.jsonl")
    status, _, errors = cli("vectorize", *command.replace("{}", name).split())
    assert (status, "not UTF-8" in errors) == (2, True)
