"""Folders whose files are not simply their rows."""

import posixpath
from collections.abc import Iterable
from dataclasses import replace

from textkin.errors import InputError
from textkin.io.address import Address


def refuse_table_formats(folder: Address, children: Iterable[str]) -> None:
    """These keep the files of deleted and replaced rows, and only their own log tells which those are."""
    names = set(children)
    if "_delta_log" in names:
        kind = "a Delta"
    elif ".hoodie" in names:
        kind = "a Hudi"
    elif "metadata" in names and any(
        ".metadata.json" in file.base_name for file in (folder / "metadata").children()
    ):
        kind = "an Iceberg"
    else:
        return
    raise InputError(
        f"{folder} is {kind} table, whose files also hold deleted rows; "
        "read it on Spark as table:NAME, or save its current rows as Parquet."
    )


def refuse_parts_of_tables(addresses: Iterable[Address]) -> None:
    """For Parquet files and folders that were named, as by t/*.parquet, from inside such a table."""
    seen = set()
    for address in addresses:
        path = address.path
        while (path := posixpath.dirname(path)).strip("/") and path not in seen:
            seen.add(path)
            folder = replace(address, path=path, shown=path)
            try:
                marks = [name for name in ("_delta_log", ".hoodie", "metadata") if (folder / name).exists()]
                refuse_table_formats(folder, marks)
            except OSError:  # the right to read a file need not reach the folders above it
                break
            name = posixpath.basename(path)
            # Between a table and its files are partitions, Iceberg's "data" and Delta's random prefixes.
            if "=" not in name and name != "data" and len(name) != 2:
                break
