import pandas as pd
import pytest

import textkin
from textkin import InputError


def test_every_row_is_a_document_or_a_reject(tmp_path, master):
    (tmp_path / "a.csv").write_text("id,text\nb,red wine\na,red apples\nb,red wine\n,no id\nc, \n")
    (tmp_path / "b.txt").write_text("green apples\n")
    run = textkin.vectorize(tmp_path / "a.csv", tmp_path / "b.txt", master=master)
    assert sorted(run.vectors["id"].to_pylist()) == ["a", "b", "b.txt:1"]
    assert [(row["id"], row["source"][-7:], row["reason"]) for row in run.rejects.to_pylist()] == [
        ("b", "a.csv:4", "it repeats another row's id and text"),
        (None, "a.csv:5", "it has no id"),
        ("c", "a.csv:6", "its text is empty"),
    ]


def test_files_of_one_name_keep_their_ids_apart(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "news.txt").write_text(f"text of {folder}")
    assert textkin.vectorize(tmp_path / "*" / "news.txt").counts["documents"] == 2
    assert textkin.vectorize(tmp_path / "a", tmp_path / "b").counts["documents"] == 2


def test_a_guessed_column_is_announced():
    assert "'body'" in textkin.vectorize(pd.DataFrame({"body": ["red wine"], "stars": [5]})).notes[0]


def test_results_come_back_in_the_kind_and_order_of_the_input():
    frame = pd.DataFrame({"text": [f"text {n}" for n in range(12)]}, index=range(12, 0, -1))
    assert textkin.vectorize(frame).vectors["id"].tolist() == list(map(str, frame.index))


def test_a_corpus_past_the_memory_limit_is_sent_to_spark(sample):
    with pytest.raises(InputError, match="run on Spark"):
        textkin.vectorize(sample, memory="10k")


def test_one_id_with_two_vectors_is_an_error():
    with pytest.raises(InputError, match="two vectors"):
        textkin.neighbors({"id": ["a", "a", "b"], "v": [[1, 0], [0, 1], [1, 1]]}, vector_column="v")
