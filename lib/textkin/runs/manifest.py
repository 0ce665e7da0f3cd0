"""Reading run.json, unfinished.json and error.json, and checking that they can be trusted."""

import json
from pathlib import PurePosixPath
from typing import Any

from textkin.errors import DamageError, InputError
from textkin.io.address import Address
from textkin.io.run_markers import FAILURE, FINISHED, UNFINISHED
from textkin.runs.folder import Folder, checksum_of, to_json
from textkin.runs.migrations import FORMAT_1_COMMANDS, migrate_manifest

FORMAT_VERSION = 2
REPORT = "report.html"

type Manifest = dict[str, Any]

# A list or dict of one member stands for any number of such members.
_PROGRESS = {"files": [str], "checksums": {str: dict | None}, "stages": {str: {"key": str, "names": [str]}}}
_SHAPES = {
    UNFINISHED: _PROGRESS,
    FINISHED: _PROGRESS
    | dict.fromkeys(("command", "finished", "fingerprint"), str)
    | dict.fromkeys(("settings", "metrics", "code", "locations"), dict)
    | {"inputs": [str], "notes": [str], "counts": {str: int}, "seconds": {str: int | float}},
}
# What later jobs compute with. The rest may be edited, as to hide paths before a model is shared.
_CHECKED = ("command", "settings", "fingerprint", "counts", "metrics")


def read_manifest(address: Address, name: str = FINISHED) -> Manifest | None:
    if not address.is_folder() or not (address / name).exists():
        return None
    manifest = Folder(address).json(name)
    version = manifest.get("format_version") if isinstance(manifest, dict) else None
    if not isinstance(version, int):
        raise DamageError(
            f"{address / name} is damaged or not textkin's; restore it, or choose another folder."
        )
    if version > FORMAT_VERSION:
        raise InputError(
            f"{address} has format_version {version} and this textkin reads up to {FORMAT_VERSION}; "
            "upgrade textkin."
        )
    if name == FAILURE:
        return manifest
    if name == FINISHED and version >= 2 and manifest.get("checksum") != _checksum(manifest):
        raise DamageError.at(address / name)
    try:
        manifest = migrate_manifest(manifest)
    except KeyError, TypeError:
        raise DamageError.at(address / name) from None
    if not _has_shape(manifest, _SHAPES[name]) or (name == FINISHED and not _is_consistent(manifest)):
        raise DamageError.at(address / name)
    # These names are deleted and copied, so they must stay inside the folder.
    if any(PurePosixPath(file).is_absolute() or ".." in file for file in manifest["files"]):
        raise DamageError(f"{address / name} lists files outside its run; restore it, or make the run again.")
    return manifest


def with_checksum(manifest: Manifest) -> Manifest:
    """As run.json must be written."""
    return manifest | {"checksum": _checksum(manifest)}


def _checksum(manifest: Manifest) -> str:
    as_read = json.loads(to_json([manifest.get(key) for key in _CHECKED]))
    return checksum_of(json.dumps(as_read, sort_keys=True).encode())["xxh3"]


def names_in(manifest: Manifest) -> list[str]:
    """A run's files, with the parts of a table as one name."""
    return list(dict.fromkeys(file.partition("/part-")[0] for file in manifest["files"]))


def _has_shape(value: Any, shape: Any) -> bool:
    match shape:
        case [member]:
            return isinstance(value, list) and all(_has_shape(each, member) for each in value)
        case dict() if isinstance(value, dict):
            shapes = dict.fromkeys(value, shape[str]) if str in shape else shape
            return all(key in value and _has_shape(value[key], each) for key, each in shapes.items())
        case dict():
            return False
    return isinstance(value, shape)


def _is_consistent(manifest: Manifest) -> bool:
    checksums = manifest["checksums"]
    return (
        all(manifest[key] for key in ("files", "settings", "counts"))
        and set(checksums) == set(manifest["files"])
        and (
            manifest["command"] in FORMAT_1_COMMANDS
            if manifest["format_version"] < 2
            else all(checksums.values())
        )
    )
