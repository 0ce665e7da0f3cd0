"""Finding a sentence model's files: in a folder, in Hugging Face's cache, or on its hub."""

import hashlib
import json
import logging
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path

from xxhash import xxh3_128

from textkin.errors import InputError
from textkin.semantic.encoder import Encoder
from textkin.semantic.runtimes import is_plain_bert

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_PACKAGES = ("huggingface_hub", "onnx", "onnxruntime", "tokenizers")
_SETTINGS, _WEIGHTS, _OLD_WEIGHTS = ["*.json", "*.txt", "*.model"], "*.safetensors", "*pytorch_model.bin"
_UNUSED = [".*", "onnx/*", "openvino/*", "data_config.json"]
# Other programs fetch only some of the settings, so the checksum is of those that they all need.
_DECISIVE = (_WEIGHTS, _OLD_WEIGHTS, "config.json", "*/config.json", "modules.json", "tokenizer.json")
# No model of one language has a vocabulary this large.
_MULTILINGUAL_WORDS = 100_000
_ENGLISH_WORDS = (28_996, 30_522, 30_527)  # the English vocabularies of BERT and MPNet
_LONGEST_WAIT = 86_400  # seconds

_log = logging.getLogger("textkin")


def _check_installed(packages: Sequence[str] = _PACKAGES) -> None:
    if not all(map(find_spec, packages)):
        raise InputError(
            "A sentence model needs the extra `semantic`; in textkin's folder, run pip install '.[semantic]'."
        )


def check_defaults_in_reach() -> None:
    """Which of the two a corpus needs is known only once it has been read."""
    _check_installed()
    if not any(_cached(name, None) for name in (ENGLISH, MULTILINGUAL)):
        with _hub_errors(ENGLISH):
            from huggingface_hub import model_info

            model_info(ENGLISH, timeout=30)


def find_encoder(name: str, revision: str | None = None, quiet: bool = False) -> Encoder:
    """A model that has been downloaded is used as it is, so that results do not change with the hub."""
    _check_installed()
    if (folder := Path(name).expanduser()).is_dir():
        name, revision, folder = str(folder.absolute()), None, folder.absolute()
    elif folder.is_absolute() or name.startswith(".") or folder.exists():
        raise InputError(f"{name} is no folder; give --encoder a model's folder, or its name on the hub.")
    else:
        name = name if "/" in name else f"sentence-transformers/{name}"
        folder = _cached(name, revision) or _download(name, revision, quiet)
        revision = folder.name
    if not _has_weights(folder):
        raise InputError(f"{name} has no weights; give --encoder a sentence-transformers model.")
    if not is_plain_bert(folder):
        _check_installed(["sentence_transformers"])
    words = _vocabulary_size(folder)
    return Encoder(
        name, revision, _checksum(folder), words > _MULTILINGUAL_WORDS, words in _ENGLISH_WORDS, folder
    )


def find_recorded_encoder(record: Mapping[str, str], name: str | None = None, quiet: bool = False) -> Encoder:
    """The one that a model was made with. `name` may say where it is now."""
    encoder = find_encoder(name or record["name"], record["revision"] if not name else None, quiet)
    if name and encoder.name == record["name"] and encoder.revision != record["revision"]:
        return find_recorded_encoder(record, None, quiet)
    if encoder.checksum != record["checksum"]:
        revision = f" at revision {record['revision'][:7]}" if record["revision"] else ""
        raise InputError(
            f"The model was made with {record['name']}{revision}, and the files in {encoder.name} are not "
            "those; give --encoder a copy of that one, or make the model again."
        )
    return encoder


def files_of(folder: Path) -> list[str]:
    """Those that running the model needs."""
    names = sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())
    names = [name for name in names if not _matches(name, *_UNUSED)]
    weights = _WEIGHTS if any(_matches(name, _WEIGHTS) for name in names) else _OLD_WEIGHTS
    return [name for name in names if _matches(name, *_SETTINGS, weights)]


def _matches(name: str, *patterns: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def _has_weights(folder: Path) -> bool:
    return any(_matches(name, _WEIGHTS, _OLD_WEIGHTS) for name in files_of(folder))


def _checksum(folder: Path) -> str:
    digest = xxh3_128()
    for name in files_of(folder):
        if _matches(name, *_DECISIVE):
            with (folder / name).open("rb") as file:
                digest.update(name.encode() + hashlib.file_digest(file, xxh3_128).digest())
    return digest.hexdigest()


def _vocabulary_size(folder: Path) -> float:
    """A model whose files do not say is taken to read whatever it is given."""
    with suppress(OSError, ValueError, KeyError):
        return json.loads((folder / "config.json").read_bytes())["vocab_size"]
    return math.inf


def _snapshot(name: str, revision: str | None, is_cached: bool) -> Path:
    from huggingface_hub import snapshot_download

    for weights in (_WEIGHTS, _OLD_WEIGHTS):
        wanted = {"allow_patterns": [*_SETTINGS, weights], "ignore_patterns": _UNUSED}
        folder = Path(snapshot_download(name, revision=revision, local_files_only=is_cached, **wanted))
        if _has_weights(folder):
            break
    return folder


def _cached(name: str, revision: str | None) -> Path | None:
    with suppress(OSError, ValueError):
        if _has_weights(folder := _snapshot(name, revision, is_cached=True)):
            return folder
    return None


def _download(name: str, revision: str | None, quiet: bool) -> Path:
    from huggingface_hub import constants
    from huggingface_hub.utils import disable_progress_bars

    # Mirrors that fetch on demand set a timeout of years, which overflows in the client's `select`.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    if not quiet:
        _log.info("Downloading %s, which is done once.", name)
    with _hub_errors(name), nullcontext() if sys.stderr.isatty() and not quiet else disable_progress_bars():
        return _snapshot(name, revision, is_cached=False)


@contextmanager
def _hub_errors(name: str) -> Iterator[None]:
    from huggingface_hub import errors

    try:
        yield
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.HFValidationError) as error:
        raise InputError(
            f"{name} is no folder, and no model that Hugging Face lets you have; check the name."
        ) from error
    except Exception as error:  # the network's errors have no common base
        raise InputError(
            f"{name} is not on this machine and cannot be downloaded ({type(error).__name__}); check its "
            "name and the connection, or give --encoder a folder that holds the model."
        ) from error
