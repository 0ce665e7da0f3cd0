"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from typing import IO, Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from textkin.errors import InputError
from textkin.io.address import Address
from textkin.io.exports.workbooks import DOCUMENTS, TOPICS
from textkin.io.formats import grid
from textkin.io.formats.records import ColumnRequest, Records, check_cells, column_key

type _Range = tuple[tuple[int, int], tuple[int, int]]  # its first and last cell

_ODF = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^<>/]*>')
_SHARED_CELL = re.compile(rb't="s"[^<>]*><v>(\d{1,9})<')
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_READ_SIZE = 2**22
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, ElementTree.ParseError, CalamineError),
    *(EOFError, IndexError, RuntimeError, ValueError),
)


def parse_workbook(address: Address, sheet: str | None, request: ColumnRequest) -> Records:
    content = address.read_bytes()
    try:
        is_opendocument = False
        if not content.startswith(_OLD_EXCEL):
            archive = zipfile.ZipFile(io.BytesIO(content))
            _check_size(address, archive)
            is_opendocument = "content.xml" in archive.namelist()
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        offered = [found for found in workbook.sheets_metadata if found.typ == SheetTypeEnum.WorkSheet]
        if sheet:
            names = [found.name for found in offered if column_key(found.name) == column_key(sheet)]
            names = [sheet] if sheet in names else names
        else:
            names = [found.name for found in offered if found.visible == SheetVisibleEnum.Visible]
            names = [DOCUMENTS] if names[:2] == [TOPICS, DOCUMENTS] else names  # as textkin exports
        loaded = (workbook.get_sheet_by_name(name, load_merged_cells=not is_opendocument) for name in names)
        sheets = [found for found in loaded if found.height]
        merged = [
            _merged_in_opendocument(archive, found.name) if is_opendocument else found.merged_cell_ranges
            for found in sheets[:1]
        ]
    except InputError:
        raise
    except _DAMAGE:
        raise InputError(
            f"{address} is damaged, locked or not a workbook; save it again as .xlsx, "
            "or if it is text add --format csv."
        ) from None
    if not names or len(sheets) > 1:
        listed = ", ".join(found.name for found in offered)
        raise InputError(f"{address} has the sheets {listed}; pick one with --sheet.")
    rows: list[Any] = sheets[0].to_python(skip_empty_area=False, preserve_errors=True) if sheets else []
    if sheets:
        _fill_merged(rows, merged[0] or ())
    numbered = (
        (line, tuple(map(_as_typed, cells)))
        for line, cells in enumerate(rows, 1)
        if cells.count("") < len(cells)
    )
    records = grid.to_records(grid.without_empty_rows(numbered), str(address), request)
    return records.with_layout(format="a workbook", sheet=sheets[0].name if sheets else None)


def _merged_in_opendocument(archive: zipfile.ZipFile, sheet: str) -> list[_Range]:
    """calamine reads these only from Excel's formats."""
    xml = archive.read("content.xml")
    if b"number-rows-spanned" not in xml:
        return []
    tables = ElementTree.fromstring(xml).iter(f"{_ODF}table")
    table = next(table for table in tables if table.get(f"{_ODF}name") == sheet)
    ranges, top = [], 0
    for row in table.iter(f"{_ODF}table-row"):
        column = 0
        for cell in row:
            if (height := int(cell.get(f"{_ODF}number-rows-spanned", 1))) > 1:
                ranges.append(((top, column), (top + height - 1, column)))
            column += int(cell.get(f"{_ODF}number-columns-repeated", 1))
        top += int(row.get(f"{_ODF}number-rows-repeated", 1))
    return ranges


def _fill_merged(rows: list[list[Any]], ranges: Sequence[_Range]) -> None:
    """A cell that is merged over rows belongs to each of them that holds anything of its own."""
    is_filled = [cells.count("") < len(cells) for cells in rows] if ranges else []
    for (top, column), (bottom, _) in ranges:
        for row in range(top + 1, min(bottom + 1, len(rows))):
            if is_filled[row] and column < len(rows[row]):
                rows[row][column] = rows[top][column]


def _check_size(address: Address, archive: zipfile.ZipFile) -> None:
    """Before calamine, which makes room for every cell up to the furthest, and copies shared strings."""
    address.check_size(sum(member.file_size for member in archive.infolist()))
    shared = b"".join(archive.read(name) for name in archive.namelist() if name.endswith("sharedStrings.xml"))
    string_sizes = list(map(len, shared.split(b"</si>")))
    # Reading a member to its end also fails if its size is understated.
    for member in archive.infolist():
        with archive.open(member) as stream:
            rows, columns, filled, copied = _measure(stream, string_sizes)
        check_cells(str(address), rows, columns, filled)
        address.check_size(copied)


def _measure(sheet: IO[bytes], string_sizes: Sequence[int]) -> tuple[int, int, int, int]:
    """The last row and column that hold something, how many cells do, and their bytes of shared strings."""
    rows = columns = filled = copied = 0
    while part := sheet.read(_READ_SIZE):
        if cells := _FILLED_CELL.findall(part):
            filled += len(cells)
            rows = max(rows, int(cells[-1][1]))
            columns = max(columns, *map(_column_number, {letters for letters, _ in cells}))
            copied += sum(string_sizes[int(number)] for number in _SHARED_CELL.findall(part))
    return rows, columns, filled, copied


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _as_typed(cell: Any) -> Any:
    if isinstance(cell, CellError):
        return cell.value
    # Excel stores 7 as 7.0.
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell
