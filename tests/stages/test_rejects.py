"""Rows that are neither plain documents nor bad, and deliveries that are bad."""

import json

import pandas as pd
import pytest

import textkin
from textkin import InputError

TEXTS = ["ripe apples and pears", "new brakes and wheels", "apples under the wheels", "pears in the car"]
LISTS = pd.DataFrame(
    {"id": list("abcd"), "text": TEXTS, "label": [["fruit"], ["cars"], ["fruit", "cars"], ["cars", "fruit"]]}
)


@pytest.fixture(params=["rows", "lists", "lists in CSV", "strings and lists"])
def several_labels(request, tmp_path):
    if request.param == "lists in CSV":
        LISTS.to_csv(tmp_path / "a.csv", index=False)
        return tmp_path / "a.csv"
    mixed = LISTS.assign(label=["fruit", "cars", *LISTS["label"][2:]])
    return {"rows": LISTS.explode("label"), "lists": LISTS, "strings and lists": mixed}[request.param]


def test_train_stops_at_a_document_with_several_labels(several_labels):
    with pytest.raises(InputError, match=r"several labels for 2 documents, such as 'c' \('cars', 'fruit'\)"):
        textkin.train(several_labels)


def test_other_commands_read_it_once_and_reject_nothing(several_labels):
    run = textkin.vectorize(several_labels, max_rejects=0)
    assert (run.counts["documents"], run.counts["rejected"]) == (4, 0)
    assert any("several labels for 2 documents" in note for note in run.notes)


def test_lists_of_one_label_and_two_spellings_of_one_are_learnt():
    rows = {"id": list("abb"), "text": [*TEXTS[:2], TEXTS[1]], "label": [["fruit"], ["cars"], ["Cars"]]}
    assert textkin.train(rows, classifier="bayes").counts["classes"] == 2


def test_without_ids_many_texts_with_several_labels_stop_train_and_a_few_do_not(sample_rows):
    with pytest.raises(InputError, match="several labels for 2 texts"):
        textkin.train(LISTS.explode("label").drop(columns="id"))
    rows = [{"text": row["text"], "label": row["label"]} for row in sample_rows]
    noise = [row | {"label": rows[-1]["label"]} for row in rows[:2]]
    run = textkin.train(rows + noise, classifier="bayes")
    assert run.counts["documents"] == len(rows) + 2
    assert any("several labels for 2 texts" in note for note in run.notes)


def answers(filled, blank):
    return [f"answer number {number}" for number in range(filled)] + [""] * blank


def test_mostly_blank_rows_fail_only_when_that_is_new(tmp_path):
    full = textkin.vectorize(answers(20, 0), output=tmp_path / "full")
    survey = textkin.vectorize(answers(6, 14), output=tmp_path / "survey")
    assert textkin.vectorize(answers(6, 16), previous=survey).counts["rejected"] == 16
    assert textkin.vectorize(answers(6, 14), previous=full, max_rejects=1).counts["rejected"] == 14
    for previous, tonight in ((full, answers(6, 14)), (survey, answers(2, 38))):
        with pytest.raises(InputError, match=r"the previous run rejected .* --max-rejects 1"):
            textkin.vectorize(tonight, previous=previous)


def test_mostly_unreadable_rows_fail_on_a_first_run(tmp_path):
    (path := tmp_path / "a.jsonl").write_text("\n".join([*map(json.dumps, TEXTS), *['{"text": "cut'] * 5]))
    with pytest.raises(InputError, match=r"Rejected 5 of 9 rows.*not a valid JSON"):
        textkin.vectorize(path)


def test_stray_files_fail_only_where_they_replace_documents(tmp_path):
    (folder := tmp_path / "in").mkdir()
    for number, text in enumerate(answers(8, 0)):
        (folder / f"{number}.txt").write_text(text)
    first = textkin.vectorize(folder, output=tmp_path / "first")
    for number in range(20):
        (folder / f"{number}.png").touch()
    assert textkin.vectorize(folder).counts["rejected"] == 20
    assert textkin.vectorize(folder, previous=first).counts["documents"] == 8
    for number in range(6):
        (folder / f"{number}.txt").unlink()
    with pytest.raises(InputError, match="previous run"):
        textkin.vectorize(folder, previous=first)


def test_each_row_of_a_document_with_several_labels_is_exported_with_its_result(tmp_path):
    textkin.cluster(LISTS.explode("label"), clusters=2, keep="label", export=tmp_path / "a.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "a.jsonl").read_text().splitlines()]
    assert [row["id"] for row in rows] == list("abccdd")
    assert rows[2]["cluster"] == rows[3]["cluster"] is not None
