"""The same three documents, saved in the ways that people save them."""

import contextlib
import csv
import io
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.io.conftest import read
from textkin.errors import InputError
from textkin.io.columns import Columns
from textkin.io.inputs import splits_of
from textkin.io.splits import with_small_files_joined
from textkin.io.tables import Reading

HEADER = ("id", "text", "label")
ROWS = [
    ("007", 'Il a dit "bonjour", puis;\r\nil est parti à Noël \\', "1"),
    ("1e5", "今天的股票市场表现很好，投资者都很高兴。", "2"),
    ("x", "plain words\tand a tab", None),
]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def save_workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
JSON_LINES = "\n".join(map(json.dumps, OBJECTS))
SAVED = {
    "clean.csv": as_csv([HEADER, *ROWS]),
    "packed.CSV.gz": as_csv([HEADER, *ROWS]),
    "semicolons.csv": as_csv([HEADER, *ROWS], delimiter=";"),
    "excel-hint.csv": "sep=;\n" + as_csv([HEADER, *ROWS], delimiter=";"),
    "tabs.tsv": as_csv([HEADER, *ROWS], delimiter="\t"),
    "pipes.csv": as_csv([HEADER, *ROWS], delimiter="|"),
    "old-mac.csv": as_csv([HEADER, *ROWS], lineterminator="\r", quoting=csv.QUOTE_ALL),
    "headers.csv": as_csv([(" ID", "Text ", "LABEL"), *ROWS]),
    "title.csv": as_csv([["Tickets, 2026"], ["Exported on", "Monday"], [], HEADER, *ROWS]),
    "padded-title.csv": as_csv([["Text", "", ""], HEADER, *ROWS]),
    "empty-rows.csv": as_csv([[], HEADER, ROWS[0], ["", "", " "], [], *ROWS[1:], ["", "", ""]]),
    "index.csv": as_csv([("", *HEADER, ""), *((n, *row, "") for n, row in enumerate(ROWS))]),
    "spaced-labels.csv": as_csv([HEADER, *((i, text, f" {label or ''} ") for i, text, label in ROWS)]),
    "guessed.csv": as_csv([("id", "Message body", "label"), *ROWS]),
    "lines.jsonl": f"\n{JSON_LINES}\r\n\r\n",
    "numbers.jsonl.gz": JSON_LINES.replace('"label": "1"', '"label": 1'),
    "lines.json": JSON_LINES,
    "list.json": json.dumps(OBJECTS, indent=1),
    "wrapped.json": json.dumps({"count": 3, "data": OBJECTS}),
    "pandas.json": pd.DataFrame(OBJECTS).to_json(),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_form_gives_the_same_rows(save, name):
    assert read(save(name, SAVED[name])) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_encodings_are_detected(save, encoding):
    assert read(save("a.csv", SAVED["clean.csv"], encoding)) == ROWS


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Les élèves étudient à l’école", "cp1252"), ("臺灣的經濟發展很快，人民生活改善。", "big5")],
)
def test_single_language_encodings_are_detected(save, text, encoding):
    assert read(save("a.txt", text, encoding)) == [("a.txt:1", text, None)]


def test_tables_in_memory_parquet_and_workbooks(tmp_path):
    table = pa.Table.from_pylist(OBJECTS)
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=1)
    workbook = save_workbook(
        tmp_path / "a.xlsx", data=[["Title"], [], HEADER, (*ROWS[0][:2], 1), *ROWS[1:]], empty=[]
    )
    for source in (table, table.to_pandas(), OBJECTS, tmp_path / "a.parquet", workbook):
        assert read(source) == ROWS


def test_partitioned_parquet_keeps_its_folder_columns(tmp_path):
    pq.write_to_dataset(pa.Table.from_pylist(OBJECTS), tmp_path, ["label"])
    (tmp_path / "_SUCCESS").touch()
    assert sorted(read(tmp_path)) == ROWS


def test_several_sheets_need_a_choice(tmp_path):
    workbook = save_workbook(tmp_path / "a.xlsx", first=[["text"], ["one"]], second=[["text"], ["two"]])
    with pytest.raises(InputError, match="first, second; pick one with --sheet"):
        read(workbook)
    assert read(workbook, sheet="Second") == [("a.xlsx:1", "two", None)]


def test_a_folder_of_texts(save, tmp_path):
    for name in ("_08_Finance/a.txt", "sport/deep/b.TXT", ".DS_Store", "sport/~$c.xlsx", "sport/d.pdf"):
        save(name, "some words")
    save("old-run/run.json", "{}")
    save("sport/broken.txt", "股票市场今天表现很好，".encode("gbk") * 20 + b"\x81\x20\x81")
    finance, broken, stray, deep = read(tmp_path)
    assert (finance, deep) == (
        ("_08_Finance/a.txt", "some words", "_08_Finance"),
        ("sport/deep/b.TXT", "some words", "deep"),
    )
    assert stray == ("sport/d.pdf", "it is not a .txt file or a table")
    assert "--encoding" in broken[1]
    assert read(tmp_path, encoding="gb18030")[1][1].endswith("很好，\ufffd \ufffd")


def test_raw_sogou_is_read_whole_and_never_garbled(data):
    named = read(data / "sogou-raw", encoding="gb18030")
    assert [len(row) for row in named] == [3] * 62
    detected = [row for row in read(data / "sogou-raw") if len(row) == 3]
    assert len(detected) >= 58
    assert set(detected) <= set(named)


def test_bad_rows_are_rejects_and_the_rest_are_read(save):
    path = save("a.csv", "id,text\n1,fine\n2,\n3,#N/A\n,no id\n5,one,too many\n6,also fine\n7,more\n8,more\n")
    assert [row[1][:14] for row in read(path)[:6]] == [
        *("fine", "its text is em", "its text is em", "it has no id", "it has 3 cells", "also fine")
    ]
    deep = '{"text": "a", "b": ' + "[" * 50 + "]" * 50 + "}"
    lines = save("a.jsonl", f'{{"text": "cut \\ud83d"}}\n{{"text": \n{"[" * 100_000}\n{deep}')
    assert [row[1][:18] for row in read(lines)] == [
        "cut ?",
        "it is not a valid ",
        *["it is nested more "] * 2,
    ]


def test_unquoted_files_keep_their_quotes_and_commas(save):
    assert read(save("a.tsv", 'id\ttext\n1\t"Hi" she said\n'))[0][1] == '"Hi" she said'
    assert [row[1] for row in read(save("a.csv", 'text\none, two\n"three, four"\n'))] == [
        "one, two",
        "three, four",
    ]


def test_a_title_and_a_body_are_joined(save):
    path = save("a.csv", "Title,Body\nBig news,It happened\n#N/A,Alone\n")
    assert [row[1].strip() for row in read(path, text=("title", "body"))] == [
        "Big news\n\nIt happened",
        "Alone",
    ]


def test_large_cells_are_read_and_huge_ones_rejected(save, monkeypatch):
    monkeypatch.setattr("textkin.io.rows.LARGEST_DOCUMENT", 2**20)
    large, huge = read(save("a.csv", f"text\n{'x' * 200_000}\n{'x' * 2_000_000}"))
    assert (len(large[1]), huge[1]) == (200_000, "its text is longer than 1 MB")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "title,body\nOne two three,Four five six\n", "--text-column one of: 'title', 'body'"),
        ("a.csv", "This first line is a document and no header at all\nSo is this one", "add --no-header"),
        ("a.csv", "Text,TEXT\na,b\n", "several columns called 'text'"),
        ("a.csv", 'id,text\n1,fine\n2,"never closed\n3,lost\n', "stray quote in the row at line 3"),
        ("a.json", '[{"text": "a"}', "not valid JSON"),
        ("a.parquet", "not Parquet", "Cannot read"),
        ("a.xlsx", "not a workbook", "not a workbook"),
        ("a.docx", "words", "format of .* is not known"),
    ],
)
def test_what_cannot_be_read_says_why(save, name, content, message):
    with pytest.raises(InputError, match=message):
        read(save(name, content))


@settings(max_examples=150)
@given(
    st.sampled_from(["csv", "json", "jsonl"]),
    st.lists(st.sampled_from([*',;\t"\n\r{}[]: \0', "text", '"text"', "id", "1", "null"])),
)
def test_no_content_crashes_a_parser(tmp_path, suffix, parts):
    (path := tmp_path / f"a.{suffix}").write_text("".join(parts))
    with contextlib.suppress(InputError):
        assert len(read(path)) <= len(parts)


@given(
    st.lists(st.text(',;\t|"\r\n a中', min_size=1).map(lambda text: f"x{text}"), min_size=1),
    st.sampled_from(",;\t"),
)
def test_any_texts_survive_a_csv_file(tmp_path, texts, separator):
    rows = [(str(number), text, "a") for number, text in enumerate(texts)]
    (path := tmp_path / "a.csv").write_bytes(as_csv([HEADER, *rows], delimiter=separator).encode())
    assert read(path) == rows


def test_utf16_without_its_mark_is_refused_and_not_garbled(save):
    with pytest.raises(InputError, match="--encoding"):
        read(save("a.txt", b"p\0l\0a\0i\0n\0"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.jsonl", json.dumps(OBJECTS, indent=1)),
        ("split.json", pd.DataFrame(OBJECTS).to_json(orient="split")),
        ("index.json", pd.DataFrame(OBJECTS).set_index("id").to_json(orient="index")),
    ],
    ids=["list", "split", "index"],
)
def test_other_json_layouts(save, name, content):
    assert read(save(name, content)) == ROWS


def test_a_document_is_not_mistaken_for_a_wrapper_of_its_replies(save):
    content = json.dumps({"id": "a", "text": "question", "replies": [{"text": "answer"}]})
    assert read(save("a.json", content)) == [("a", "question", None)]


def test_a_title_of_two_cells_and_a_repeated_header(save):
    header = "key,message,stars\n"
    rows = read(
        save("a.csv", f"Exported on,Monday\n{header}k,It broke at once,1\n{header}j,It is still fine,5")
    )
    assert [row[1] for row in rows] == ["It broke at once", "it repeats the header", "It is still fine"]


def test_long_ids_held_as_floats_and_decomposed_labels():
    frame = pd.DataFrame(
        {"id": [12345678901, None], "text": ["a", "b"], "label": ["\u200be\u0301te\u0301", ""]}
    )
    assert read(frame) == [("12345678901", "a", "été"), (None, "it has no id")]


def test_small_files_share_a_batch(save, tmp_path):
    save("a.json", '{"id": 1, "text": "one"}')
    save("b.jsonl", '{"id": "b", "text": "two", "label": "x"}\n[')
    assert read(tmp_path) == [("1", "one", None), ("b", "two", "x"), (None, "it is not a valid JSON object")]
    (split,) = with_small_files_joined(splits_of([tmp_path]))
    assert len(list(split.read(Reading(Columns())))) == 1


def test_ids_hold_no_more_of_a_path_than_tells_inputs_apart(save, tmp_path):
    save("a/x.txt", "one")
    save("b/x.txt", "two")
    assert [row[0] for row in read(tmp_path / "a", tmp_path / "b")] == ["a/x.txt", "b/x.txt"]


def test_a_far_away_cell_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column(0, 0, ["text", "one"])
        sheet.write(999, 9999, "stray")
    with pytest.raises(InputError, match="1,000 rows and 10,000 columns"):
        read(tmp_path / "a.xlsx")


def test_a_string_that_many_cells_share_counts_for_each(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        workbook.add_worksheet().write_column(0, 0, ["text", *["word " * 6000] * 40_000])
    with pytest.raises(InputError, match="more than 1,024 MB"):
        read(tmp_path / "a.xlsx")


def test_keys_that_differ_in_every_row_make_no_square_table(save):
    path = save("a.jsonl", "\n".join(json.dumps({"text": "a", f"key {n}": 1}) for n in range(3000)))
    assert len(read(path)) == 3000
    with pytest.raises(InputError, match="too many cells"):
        read(path, keep=("all",))
