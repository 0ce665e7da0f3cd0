"""Whether writing in one place would change what is read from another, however the two are spelt.

Local files are compared by their inodes, and remote ones by their paths alone, since one host has many names.
"""

import glob
import os
import posixpath
import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath, PurePosixPath
from urllib.parse import unquote

from textkin.io.address import Address, without_secrets
from textkin.options import Location

_REMOTE = re.compile(r"(?!file:)([a-z][a-z0-9+.-]+):(/.*)", re.IGNORECASE | re.DOTALL)
_USUAL_SCHEMES = {"s3a": "s3", "s3n": "s3", "gcs": "gs", "abfss": "abfs", "viewfs": "hdfs"}


class _Remote(PurePosixPath):
    """A scheme, then a path."""


def path_of(location: Location) -> PurePath:
    """A path or a pattern, from any address. Nothing is asked of a remote store."""
    uri = _REMOTE.fullmatch(without_secrets(os.fspath(location)))
    if not uri or (uri[1].lower() == "dbfs" and os.path.isdir("/dbfs")):
        path = Path(Address.of(location).path)
        # The working folder's name is no part of a pattern.
        return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    scheme = _USUAL_SCHEMES.get(uri[1].lower(), uri[1].lower())
    rest = re.sub("^//[^/]*", "", uri[2]) if scheme == "hdfs" else uri[2]
    return _Remote(scheme, posixpath.normpath(unquote(rest)).lstrip("/"))


def overlaps(written: PurePath, read: PurePath) -> bool:
    """Whether `written` is, holds or lies in a file or folder that `read` names, or one that it links to."""
    enclosing = _identities_up_to_root(written)
    every_file = isinstance(written, Path) and os.path.isfile(written) and written.stat().st_nlink > 1
    return any(
        _identity(path) in enclosing or lies_in(path, written)
        for named in _named_by(read)
        for path in (named, *_linked_from(named, every_file))
    ) or any(would_match(path, read) for path in _with_parents(written))


def lies_in(path: PurePath, folder: PurePath) -> bool:
    """A folder lies in itself."""
    return _identity(folder) in _identities_up_to_root(path)


def would_match(path: PurePath, pattern: PurePath) -> bool:
    """Whether a pattern would name this path, which need not exist yet."""
    if not _is_pattern(pattern):
        return False
    if isinstance(path, _Remote) or isinstance(pattern, _Remote):
        return type(path) is type(pattern) and path.full_match(pattern)
    # Any folder that the pattern passes through may be a link.
    return any(
        matches_below(path, folder, str(pattern.relative_to(start)))
        for start in pattern.parents
        for folder in _named_by(start)
    )


def matches_below(path: PurePath, folder: PurePath, pattern: str) -> bool:
    """Whether the way from the folder down to the path fits the pattern."""
    fits, identity = re.compile(glob.translate(pattern, recursive=True)).match, _identity(folder)
    return any(
        _identity(parent) == identity and fits(str(resolved.relative_to(parent)))
        for resolved in _resolved_paths(path)
        for parent in resolved.parents
    )


def _is_pattern(path: PurePath) -> bool:
    return glob.has_magic(str(path)) and not (isinstance(path, Path) and os.path.exists(path))


def _named_by(path: PurePath) -> list[PurePath]:
    if isinstance(path, Path) and _is_pattern(path):
        return [Path(match) for match in glob.glob(str(path), recursive=True)]
    return [path]


def _resolved_paths(path: PurePath) -> set[PurePath]:
    """Where a link is and where it leads, without the links above it."""
    if not isinstance(path, Path):
        return {path}
    destination = Path(os.path.realpath(path))
    if not os.path.islink(path):
        return {destination}
    return {destination, Path(os.path.realpath(path.parent), path.name)}


def _with_parents(path: PurePath) -> set[PurePath]:
    return {each for resolved in _resolved_paths(path) for each in (resolved, *resolved.parents)}


def _identities_up_to_root(path: PurePath) -> set[Hashable]:
    return set(map(_identity, _with_parents(path)))


def _identity(path: PurePath) -> Hashable:
    if not isinstance(path, Path):
        return path
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _linked_from(folder: PurePath, every_file: bool) -> Iterator[Path]:
    """The links at any depth. A hard link looks like any other file."""
    pending = [folder] if isinstance(folder, Path) and os.path.isdir(folder) else []
    seen = {_identity(folder)}
    while pending:
        above = pending.pop()
        with suppress(OSError), os.scandir(above) as entries:  # what cannot be listed is not read either
            for entry in entries:
                if entry.name.startswith(".") or (entry.is_symlink() and lies_in(above, Path(entry))):
                    continue
                if entry.is_symlink() or every_file:
                    yield Path(entry)
                if os.path.isdir(entry) and (identity := _identity(Path(entry))) not in seen:
                    seen.add(identity)
                    pending.append(Path(entry))
