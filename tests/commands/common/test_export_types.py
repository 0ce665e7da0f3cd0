"""Every Arrow type can be kept, in every kind of export."""

import csv
import datetime
import json
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from python_calamine import CalamineWorkbook

from textkin.io.address import Address
from textkin.io.exports.column_types import for_spark, plain
from textkin.io.exports.spreadsheets import write_spreadsheet
from textkin.io.formats.cells import to_mixed_column

MOMENT, SPELLED = 1_800_000_000_123_456_789, "2027-01-15 08:00:00.123456789"
KEY = uuid.UUID(int=255)
VIEWS = pa.array(["a", None], pa.string_view())


def cell(value, kind):
    return pa.array([value, None], kind)


# A column of a value and a null, and that value in JSON.
COLUMNS = {
    "nanoseconds": (cell(MOMENT, pa.timestamp("ns")), SPELLED),
    "whole_seconds": (cell(10**9, pa.timestamp("ns", "UTC")), "1970-01-01 00:00:01+00:00"),
    "far_day": (cell(3_000_000, pa.date32()), "10183-09-21"),
    "date64": (cell(datetime.date(2027, 1, 2), pa.date64()), "2027-01-02"),
    "time": (cell(1_000_000_001, pa.time64("ns")), "00:00:01.000000001"),
    "time32": (cell(61, pa.time32("s")), "00:01:01"),
    "duration": (cell(1_000_000_001, pa.duration("ns")), "0:00:01"),
    "interval": (cell((1, 2, 3), pa.month_day_nano_interval()), "1 months 2 days 3 nanoseconds"),
    "view": (VIEWS, "a"),
    "bytes": (cell(b"\xff\x00", pa.binary_view()), "ff00"),
    "fixed": (cell(b"ab", pa.binary(2)), "ab"),
    "uuid": (cell(KEY.bytes, pa.uuid()), str(KEY)),
    "json": (cell("{}", pa.json_()), "{}"),
    "bool8": (cell(1, pa.bool8()), True),
    **{f"uint{n}": (cell(2**n - 1, f"uint{n}"), 2**n - 1) for n in (8, 16, 32, 64)},
    "half": (cell(0.5, pa.float32()).cast(pa.float16()), 0.5),
    "decimal32": (cell(Decimal("1.5"), pa.decimal32(3, 1)), "1.5"),
    "decimal256": (cell(Decimal(10**45), pa.decimal256(50)), str(10**45)),
    "nothing": (pa.nulls(2), None),
    "category": (pa.DictionaryArray.from_arrays(cell(0, pa.uint8()), VIEWS), "a"),
    "runs": (pc.run_end_encode(pa.array(["b", "a", None]))[1:], "a"),
    "list": (cell([0.1, float("nan")], pa.list_(pa.float32(), 2)), [0.1, None]),
    "list_view": (cell(["a"], pa.list_view(pa.string_view())), ["a"]),
    "struct": (cell({"at": [MOMENT]}, pa.struct({"at": pa.list_(pa.timestamp("ns"))})), {"at": [SPELLED]}),
    "map": (cell([("a", 1)], pa.map_(pa.string_view(), pa.uint32())), [["a", 1]]),
    "mixed": (to_mixed_column([1.5, None]), 1.5),
}
TABLE = pa.table({name: column for name, (column, _) in COLUMNS.items()})


@pytest.fixture
def reordered():
    """As an export has it: rows are taken from the kept columns."""
    return plain(TABLE).take([1, 0])


def test_json_lines(reordered, tmp_path):
    write_spreadsheet(iter([reordered]), Address.of(tmp_path / "out.jsonl"))
    empty, filled = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert filled == {name: value for name, (_, value) in COLUMNS.items()}
    assert set(empty.values()) == {None}


def test_csv(reordered, tmp_path):
    write_spreadsheet(iter([reordered]), Address.of(tmp_path / "out.csv"))
    _, filled = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    texts = {name: value for name, (_, value) in COLUMNS.items() if isinstance(value, str)}
    assert texts.items() <= filled.items()


def test_a_workbook(reordered, tmp_path):
    write_spreadsheet(iter([reordered]), Address.of(tmp_path / "out.xlsx"))
    sheet = CalamineWorkbook.from_path(tmp_path / "out.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    header, _, row = sheet.to_python()
    filled = dict(zip(header, row, strict=True))
    assert filled["nanoseconds"] == datetime.datetime(2027, 1, 15, 8, 0, 0, 123_000)
    assert (filled["uint64"], filled["uint32"], filled["view"]) == (str(2**64 - 1), 2**32 - 1, "a")


def test_a_table(reordered, spark_master, tmp_path):
    from pyspark.sql import SparkSession

    spark = SparkSession.builder.getOrCreate()
    spark.createDataFrame(for_spark(reordered)).write.parquet(str(tmp_path / "table"))
    (filled,) = spark.read.parquet(str(tmp_path / "table")).drop("far_day").where("view = 'a'").collect()
    assert (filled.uint32, filled.uint64, filled.uuid) == (2**32 - 1, 2**64 - 1, str(KEY))
    assert (filled.nanoseconds.microsecond, filled.map, filled.time) == (
        123_456,
        {"a": 1},
        "00:00:01.000000001",
    )
