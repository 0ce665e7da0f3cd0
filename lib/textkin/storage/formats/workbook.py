"""Excel workbooks."""

import io
import zipfile
from collections.abc import Collection
from typing import Any

from textkin.errors import InputError
from textkin.storage.address import Address
from textkin.storage.formats import grid
from textkin.storage.formats.records import Records, column_key


def parse_workbook(address: Address, sheet: str | None, expected: Collection[str]) -> Records:
    from python_calamine import CalamineError, CalamineWorkbook

    file = io.BytesIO(address.read_bytes())
    try:
        address.check_size(sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        names = [name for name in workbook.sheet_names if not sheet or column_key(name) == column_key(sheet)]
        loaded = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        sheets = [found for found in loaded if found.height]
    except (zipfile.BadZipFile, CalamineError):
        raise InputError(f"{address} is damaged, locked or not a workbook; save it again as .xlsx.") from None
    if not names or len(sheets) > 1:
        raise InputError(
            f"{address} has the sheets {', '.join(workbook.sheet_names)}; pick one with --sheet."
        )
    rows = sheets[0].to_python(skip_empty_area=False) if sheets else []
    numbered = ((line, [_as_typed(cell) for cell in cells]) for line, cells in enumerate(rows, 1))
    return grid.to_records(grid.without_empty_rows(numbered), expected)


def _as_typed(cell: Any) -> Any:
    """Excel stores 7 as 7.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell
