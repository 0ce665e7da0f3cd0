"""The files that --user-dict and --stop-words name. A run keeps a copy, for `--previous`."""

from collections.abc import Collection

from textkin.errors import InputError
from textkin.io.address import Address
from textkin.io.decoding import read_text
from textkin.options import as_list
from textkin.runs.migrations import format_1_word_lists
from textkin.runs.run import Run
from textkin.runs.writer import RunWriter
from textkin.stages.config import TextConfig
from textkin.stages.survey import WordLists

STORED_WORD_LISTS = "word_lists.json"


def read_word_lists(run: RunWriter, config: TextConfig, inherited: Collection[str]) -> dict[str, str]:
    """Each option's text. An inherited list is read again if it can be, since users keep editing theirs."""
    texts = {}
    for name in WordLists._fields:
        files = [file for file in as_list(getattr(config, name)) if file.lower() != "none"]
        if files and run.previous and name in inherited and not _are_in_reach(run.previous, name, files):
            texts[name] = _stored_list(run.previous, name)
            run.notes.append(f"{', '.join(files)} is out of reach, so the previous run's copy was used.")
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
