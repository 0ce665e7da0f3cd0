"""The `predict` command, and models loaded for use from Python."""

import os
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.commands.common.lifecycle import open_job
from textkin.commands.common.signatures import takes
from textkin.commands.predict import memory
from textkin.commands.predict.options import PredictOptions
from textkin.errors import InputError
from textkin.io.encoders import find_recorded_encoder
from textkin.io.formats.cells import to_column
from textkin.io.inputs import Documents, splits_of
from textkin.io.rows import BATCH_BYTES
from textkin.options import Location
from textkin.runs.run import Run
from textkin.stages.assign import Predictor
from textkin.stages.read.rows import named_columns
from textkin.stages.tokenize import tokenize_with

# The table that each command's model writes.
_RESULTS = {"train": "predictions", "cluster": "assignments"}


@takes(PredictOptions)
def predict(*documents: Documents, **keywords: Any) -> Run:
    """Applies the model of a `train` run (`run.predictions`) or of a `cluster` run (`run.assignments`).

    >>> import textkin
    >>> model = textkin.train("samples/news.jsonl", classifier="bayes")
    >>> run = predict(["The bank raised its rates.", "Hello."], model=model, min_score=0.5)
    >>> run.predictions["label"].to_pylist()
    ['en/banking', None]
    """
    with open_job("predict", PredictOptions, documents, keywords, memory.estimate) as job:
        options, context, source = job.options, job.context, job.source()
        if not options.model:
            raise InputError("Name the model with --model RUN.")
        model = Run(options.model)
        job.memory.hold_model(memory.model_bytes(model))
        if options.memory and context.local_engine:  # the model alone may be too much to load
            job.memory.admit_reading(splits_of(job.inputs, options.format), source.reading)
        predictor = _load_predictor(model, options.encoder, options.quiet)
        if encoder := predictor.featurizer.encoder:
            job.run.metrics["encoder"] = encoder.describe()
            job.memory.hold_encoder(encoder)
        if options.only_unlabelled and model.command != "train":
            raise InputError("--only-unlabelled needs a model that gives labels; use a run of `train`.")
        corpus = job.read_corpus(source.or_remembered(named_columns(model.settings)))
        if job.is_new(corpus.fingerprint, model.manifest["fingerprint"], model.manifest["checksums"]):
            tokenized = tokenize_with(context, corpus, predictor.featurizer.tokenizer)
            with context.stage("predict"):
                results = predictor.apply_to_corpus(context, tokenized, options.show_neighbors)
                tables = results.map(partial(_finish, options.min_score, options.only_unlabelled))
                context.write_table(f"{_RESULTS[model.command]}.parquet", tables, len(corpus))
            for name in (name for name in ("clusters", "themes") if name in model.tables):
                job.run.write(f"{name}.parquet", model.table(name))
    return job.result


def _load_predictor(run: Run, named: Location | None, quiet: bool) -> Predictor:
    if run.command not in _RESULTS:
        raise InputError(
            f"{run.folder.address} is a run of `{run.command}`, which has no model; "
            "give a run of `train` or `cluster`."
        )
    encoder = None
    if record := run.metrics.get("encoder"):
        encoder = find_recorded_encoder(record, os.fspath(named) if named else None, quiet)
    elif named:
        raise InputError(
            f"The model in {run.folder.address} was made without a sentence model; drop --encoder."
        )
    try:
        return resolve_name(f"textkin.commands.{run.command}.model:load_predictor")(run, encoder)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:  # format 1 has no checksums
        raise InputError(
            f"The model in {run.folder.address} is damaged; restore it, or make the run again."
        ) from error


def _finish(min_score: float, keeps_labels: bool, batch: tuple[pa.Table, pa.Table]) -> pa.Table:
    metadata, results = batch[0], _withhold(batch[1], min_score)
    results = _keep_labels(results, metadata["label"]) if keeps_labels else results
    return results.add_column(0, "id", metadata["id"])


def _replaced(table: pa.Table, name: str, where: Any, value: Any) -> pa.Table:
    column = pc.if_else(where, value, table[name]).cast(table[name].type)
    return table.set_column(table.column_names.index(name), name, column)


def _withhold(results: pa.Table, min_score: float) -> pa.Table:
    if not min_score:
        return results
    unsure = pc.less(results["score"], min_score)
    return _replaced(
        results, *(("label", unsure, None) if "label" in results.column_names else ("cluster", unsure, -1))
    )


def _keep_labels(results: pa.Table, labels: pa.Array) -> pa.Table:
    """A given label was not predicted, so it has no score."""
    given = labels.is_valid()
    return _replaced(_replaced(results, "label", given, labels), "score", given, None)


class Model:
    """A saved model, ready for use without a JVM. `textkin.load` makes one."""

    def __init__(self, run: Run, encoder: Location | None = None) -> None:
        self.run, self._encoder = run, encoder
        self._predictor = _load_predictor(run, encoder, quiet=False)

    def predict(self, documents: Documents, **keywords: Any) -> Any:
        """A table of id, label or cluster, and score. A list of texts gets a row for each, in its order."""
        if isinstance(documents, np.ndarray) and documents.ndim == 1:
            documents = documents.tolist()
        is_texts = isinstance(documents, list | tuple) and not any(
            isinstance(item, dict) for item in documents
        )
        if not is_texts or keywords.keys() - {"min_score"}:
            keywords = {"encoder": self._encoder} | keywords | {"model": self.run}
            return getattr(predict(documents, **keywords), _RESULTS[self.run.command])
        texts = to_column(documents).cast(pa.large_string()).fill_null("")
        rows_per_batch = max(1, len(texts) * BATCH_BYTES // max(texts.nbytes, 1))
        batches = (
            texts[start : start + rows_per_batch] for start in range(0, len(texts) or 1, rows_per_batch)
        )
        results = pa.concat_tables(map(self._predictor.apply, batches))
        ids = pa.array(map(str, range(len(texts))), pa.string())
        min_score = PredictOptions.checked(keywords).min_score
        return _withhold(results, min_score).add_column(0, "id", ids)

    def __fspath__(self) -> str:
        return os.fspath(self.run)

    def __reduce__(self) -> tuple[type[Model], tuple[Run, Location | None]]:
        return Model, (self.run, self._encoder)

    def __repr__(self) -> str:
        return f"<textkin.Model from `{self.run.command}` at {self.run.folder.address}>"


def load(run: Location, encoder: Location | None = None) -> Model:
    """The model of a `train` or `cluster` run. `encoder` says where its sentence model is, if that has moved.

    >>> import textkin
    >>> run = textkin.train("samples/news.jsonl", classifier="bayes", output="runs/topics")
    >>> load("runs/topics").predict(["医生为患者开了药物。"])["label"].to_pylist()
    ['zh/医疗']
    """
    return Model(Run(run), encoder)
