import csv
import datetime
import json
import zipfile

import pyarrow as pa
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

import textkin
from textkin import InputError

DAY = datetime.date(2026, 3, 1)
TICKETS = pa.table(
    {
        "id": ["1e5", "007", "empty", "b", "a"],
        "text": [
            '=printer "jam",\r\npaper tray \\',
            "@invoice refund late",
            "",
            "+printer jam paper tray",
            "-invoice refund late",
        ],
        "Score": [1.5, -2, 3, 4, None],
        "opened": [DAY] * 5,
    }
)


def exported(path, **options):
    textkin.cluster(TICKETS, clusters=2, export=path, **options)
    return path


def test_a_workbook_keeps_order_types_and_text(tmp_path):
    path = exported(tmp_path / "out.xlsx", keep="all")
    header, *rows = (
        CalamineWorkbook.from_path(path).get_sheet_by_name("Documents", load_merged_cells=False).to_python()
    )
    assert header == [
        "id",
        "text",
        "Score",
        "opened",
        "cluster",
        "name",
        "textkin_score",
        "theme",
        "rejected",
    ]
    assert [row[:4] for row in rows] == [
        ["" if cell is None else cell for cell in row.values()] for row in TICKETS.to_pylist()
    ]
    assert rows[0][4:6] == rows[3][4:6] != rows[1][4:6] == rows[4][4:6]
    assert rows[2][4:] == ["", "", "", "", "its text is empty"]
    assert all(b"<f>" not in zipfile.ZipFile(path).read(f"xl/worksheets/sheet{n}.xml") for n in (1, 2))
    assert textkin.vectorize(path).counts["documents"] == 4


def test_csv_opens_in_excel_and_runs_no_formula(tmp_path):
    path = exported(tmp_path / "out.csv", keep=["text", "score"])
    assert path.read_bytes().startswith(b"\xef\xbb\xbfid,text,Score,cluster")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["id"] for row in rows] == TICKETS["id"].to_pylist()
    assert [row["text"] for row in rows] == [text and f"'{text}" for text in TICKETS["text"].to_pylist()]
    assert rows[1]["Score"] == "-2.0"


def test_json_lines_are_exact(tmp_path):
    rows = map(json.loads, exported(tmp_path / "out.jsonl", keep="text").read_text("utf-8").splitlines())
    assert [row["text"] for row in rows] == TICKETS["text"].to_pylist()


def test_an_export_replaces_nothing_unasked(tmp_path):
    (path := tmp_path / "mine.csv").write_text("text\nmy data\n")
    with pytest.raises(InputError, match="exists"):
        exported(path)
    with pytest.raises(InputError, match="part of the input"):
        textkin.vectorize(path, export=path, overwrite=True)
    assert path.read_text() == "text\nmy data\n"


def test_a_finished_run_can_be_exported_later(tmp_path):
    textkin.cluster(TICKETS, clusters=2, output=tmp_path / "run")
    assert len(exported(tmp_path / "out.jsonl", output=tmp_path / "run").read_text().splitlines()) == 5


@pytest.mark.parametrize(
    ("limit", "message"),
    [("_EXCEL_ROWS", "cannot hold 5 rows"), ("_EXCEL_CELL_CHARACTERS", "longer than an Excel cell")],
)
def test_what_excel_cannot_hold_is_refused_and_the_run_is_kept(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(f"textkin.io.exports.workbooks.{limit}", 5)
    with pytest.raises(InputError, match=message):
        exported(tmp_path / "out.xlsx", output=tmp_path / "run")
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    assert textkin.Run(tmp_path / "run").counts["documents"] == 4


def test_a_workbook_comes_back_cell_for_cell(tmp_path):
    header = ["Ticket", "Body", "Opened", "Note", "Note", "Spent"]
    hours = datetime.timedelta(hours=30)
    rows = [
        ["007", "printer jam", DAY, 12.5, True, hours],
        ["008", "printer toner", datetime.datetime(2026, 3, 1, 9, 30), "n/a", 1.5, hours],
        ["009", "#N/A", DAY, DAY, 5, hours],
    ]
    with xlsxwriter.Workbook(tmp_path / "in.xlsx", {"default_date_format": "yyyy-mm-dd hh:mm"}) as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate([header, *rows]):
            sheet.write_row(number, 0, row[:-1])
            sheet.write(number, 5, row[-1], workbook.add_format({"num_format": "[h]:mm"}))
        sheet.write_formula(3, 1, "=NA()", None, "#N/A")
        hidden = workbook.add_worksheet()
        hidden.write(0, 0, "a list of choices")
        hidden.hide()
    textkin.vectorize(tmp_path / "in.xlsx", text_column="body", keep="all", export=tmp_path / "out.xlsx")
    sheet = CalamineWorkbook.from_path(tmp_path / "out.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    header[4] = "Note (2)"
    assert [row[1:7] for row in sheet.to_python()] == [header, *rows]
