"""Running a sentence-transformers model, from its folder.

BERT on a processor runs on ONNX Runtime. Any other model, and any model where there is a GPU, runs on
sentence-transformers itself, which takes several seconds to import.
"""

import json
import os
import platform
import struct
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from textkin.arrays import Floats
from textkin.errors import InputError

_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")  # NVIDIA's, AMD's, and WSL's
_GPU_BATCH, _CPU_BATCH = 256, 32
_FLOATS = {"F32": np.float32, "F16": np.float16}
_loading = threading.Lock()


class Runtime(Protocol):
    def __call__(self, texts: Sequence[str]) -> Floats:
        """A row for each of one or more texts, of any length. Several threads may call it at once."""


def runtime_for(folder: str) -> Runtime:
    """Loaded once in each process."""
    with _loading:
        return _load(folder)


@lru_cache(2)
def _load(folder: str) -> Runtime:
    with _naming_damage(folder):
        is_quick = _is_plain_bert(Path(folder)) and not _has_gpu()
        return OnnxRuntime(Path(folder)) if is_quick else TorchRuntime(folder)


@contextmanager
def _naming_damage(folder: str | Path) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:  # the driver has checked its own
        raise InputError(
            f"The executors lack {error.name}; install textkin's extra `semantic` there."
        ) from error
    except Exception as error:  # each library has errors of its own for a damaged file
        reason = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"Cannot load the encoder in {folder} ({reason}); check its files.") from error


class OnnxRuntime:
    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        from textkin.semantic.bert import Bert

        config, settings = _read(folder / "config.json"), _read(folder / "sentence_bert_config.json")
        self._bert, self._is_mean = Bert(config, _map_weights(folder)), _pooling(folder) == "mean"
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        limits = (
            settings.get("max_seq_length") or _read(folder / "tokenizer_config.json").get("model_max_length"),
            config["max_position_embeddings"],
        )
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(int(min(filter(None, limits))))

    def __call__(self, texts: Sequence[str]) -> Floats:
        states = (self._bert(self._tokenizer.encode(text).ids) for text in texts)
        return np.array([tokens.mean(axis=0) if self._is_mean else tokens[0] for tokens in states])


class TorchRuntime:
    def __init__(self, folder: str) -> None:
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        logging.disable_progress_bar()
        self.model = SentenceTransformer(folder, local_files_only=True)
        self._turn = threading.Lock()  # one call already fills the GPU, or every core

    def __call__(self, texts: Sequence[str]) -> Floats:
        batch = _CPU_BATCH if self.model.device.type == "cpu" else _GPU_BATCH
        with self._turn:
            return np.asarray(self.model.encode(list(texts), batch_size=batch, show_progress_bar=False))


def _has_gpu() -> bool:
    """torch is asked only where there is a sign of one."""
    is_apple = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    if not (is_apple or any(map(os.path.exists, _GPU_DRIVERS))) or not find_spec("torch"):
        return False
    import torch

    return torch.accelerator.is_available()


def is_plain_bert(folder: Path) -> bool:
    """Whether `OnnxRuntime` does all that the model's files ask for."""
    with _naming_damage(folder):
        return _is_plain_bert(folder)


def _is_plain_bert(folder: Path) -> bool:
    modules = [(each["type"].rpartition(".")[2], each["path"]) for each in _read(folder / "modules.json")]
    config = _read(folder / "config.json")
    return (
        modules[:2] == [("Transformer", ""), ("Pooling", "1_Pooling")]
        and all(kind == "Normalize" for kind, _ in modules[2:])
        and _pooling(folder) in ("mean", "cls")
        and (config.get("model_type"), config.get("hidden_act")) == ("bert", "gelu")
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not _read(folder / "sentence_bert_config.json").get("do_lower_case")
        and not _read(folder / "config_sentence_transformers.json").get("default_prompt_name")
        and all((folder / name).exists() for name in ("tokenizer.json", "model.safetensors"))
        and "embeddings.word_embeddings.weight" in _map_weights(folder)
    )


def _pooling(folder: Path) -> Any:
    """Older files have a flag for each way, such as pooling_mode_mean_tokens."""
    config = _read(folder / "1_Pooling/config.json")
    flags = [name for name in config if name.startswith("pooling_mode_") and config[name]]
    ways = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}
    return config.get("pooling_mode") or ways.get("+".join(flags))


def _map_weights(folder: Path) -> dict[str, Floats]:
    """Mapped, since the safetensors library would copy them. Most are vectors of words that no text has."""
    file = np.memmap(folder / "model.safetensors", mode="r").view(np.ndarray)
    start = 8 + struct.unpack("<Q", file[:8])[0]
    tensors = json.loads(file[8:start].tobytes())
    return {
        name: file[start:][slice(*each["data_offsets"])].view(_FLOATS[each["dtype"]]).reshape(each["shape"])
        for name, each in tensors.items()
        if each.get("dtype") in _FLOATS
    }


def _read(file: Path) -> Any:
    return json.loads(file.read_bytes()) if file.exists() else {}
