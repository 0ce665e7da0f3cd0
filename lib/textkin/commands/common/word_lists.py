"""The files that --user-dict and --stop-words name. A run keeps a copy, for `--previous`."""

from collections.abc import Collection
from typing import Any

from textkin.commands.common.job import WORD_LISTS, Job
from textkin.errors import InputError
from textkin.io.address import Address
from textkin.io.decoding import read_text
from textkin.runs.migrations import format_1_word_lists
from textkin.runs.run import Run

STORED_WORD_LISTS = "word_lists.json"


def read_word_lists(job: Job[Any], inherited: Collection[str]) -> dict[str, str]:
    """Each option's text. An inherited list is read again if it can be, since users keep editing theirs."""
    texts = {}
    for name in WORD_LISTS:
        files = [file for file in job.settings.get(name, ()) if file.lower() != "none"]
        if files and job.previous and name in inherited and not _are_in_reach(job.previous, name, files):
            texts[name] = _stored_list(job.previous, name)
            job.notes.append(f"{', '.join(files)} is out of reach, so the previous run's copy was used.")
        else:
            texts[name] = "\n".join(read_text(Address.of(file), None) for file in files)
    return texts


def _are_in_reach(previous: Run, name: str, files: list[str]) -> bool:
    return name in previous.manifest["locations"] and all(Address.of(file).is_in_reach() for file in files)


def _stored_list(run: Run, name: str) -> str:
    if run.manifest["format_version"] >= 2:
        return run.folder.json(STORED_WORD_LISTS)[name] if STORED_WORD_LISTS in run.folder else ""
    if not (lists := format_1_word_lists(run.folder)):
        raise InputError(
            f"The word list of {run.folder.address} has moved; give --{name.replace('_', '-')} again."
        )
    return lists[name]
