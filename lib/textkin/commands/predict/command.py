"""The `predict` command, and models loaded for use from Python."""

import os
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.commands.common.lifecycle import open_job
from textkin.commands.common.options import PredictOptions
from textkin.errors import InputError
from textkin.io.columns import Columns
from textkin.io.formats.cells import to_column
from textkin.io.inputs import Documents
from textkin.io.rows import BATCH_BYTES
from textkin.options import Location, fields_of
from textkin.runs.run import Run
from textkin.stages.assign import load_predictor
from textkin.stages.memory.budget import admit_model
from textkin.stages.read.corpus import read_corpus
from textkin.stages.tokenize import tokenize_with


def predict(*documents: Documents, **options: Unpack[PredictOptions]) -> Run:
    """Applies the model of a `train` run (`run.predictions`) or of a `cluster` run (`run.assignments`).

    >>> import textkin
    >>> model = textkin.train("samples/news.jsonl", classifier="bayes")
    >>> run = predict(["The bank raised its rates.", "Hello."], model=model, min_score=0.5)
    >>> run.predictions["label"].to_pylist()
    ['en/banking', None]
    """
    with open_job("predict", documents, options) as job:
        if not job.settings["model"]:
            raise InputError("Name the model with --model RUN.")
        model = Run(job.settings["model"])
        admit_model(job)
        predictor = load_predictor(model)
        if job.settings["only_unlabelled"] and predictor.table != "predictions":
            raise InputError("--only-unlabelled needs a model that gives labels; use a run of `train`.")
        corpus = read_corpus(
            job, columns=Columns.named_in(job.settings).or_remembered(Columns.named_in(model.settings))
        )
        if job.is_new(corpus.fingerprint, model.manifest["fingerprint"], model.manifest["checksums"]):
            tokenized = tokenize_with(job, corpus, predictor.tokenizer)
            with job.stage("predict"):
                results = _withhold(predictor.apply_to_corpus(job, tokenized), job.settings["min_score"])
            if job.settings["only_unlabelled"]:
                results = _keep_labels(results, corpus.labels)
            job.write(f"{predictor.table}.parquet", results.add_column(0, "id", corpus.ids))
            if "clusters" in model.tables:
                job.write("clusters.parquet", model.table("clusters"))
    return job.run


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

    def __init__(self, run: Run) -> None:
        self.run = run
        self._predictor = load_predictor(run)

    def predict(self, documents: Documents, **options: Unpack[PredictOptions]) -> Any:
        """A table of id, label or cluster, and score. A list of texts gets a row for each, in its order."""
        if isinstance(documents, np.ndarray) and documents.ndim == 1:
            documents = documents.tolist()
        is_texts = isinstance(documents, list | tuple) and not any(
            isinstance(item, dict) for item in documents
        )
        if not is_texts or options.keys() - {"min_score"}:
            options["model"] = self.run
            return getattr(predict(documents, **options), self._predictor.table)
        texts = to_column(documents).cast(pa.large_string()).fill_null("")
        rows_per_batch = max(1, len(texts) * BATCH_BYTES // max(texts.nbytes, 1))
        batches = (
            texts[start : start + rows_per_batch] for start in range(0, len(texts) or 1, rows_per_batch)
        )
        results = pa.concat_tables(
            self._predictor.apply(self._predictor.tokenizer(batch)) for batch in batches
        )
        ids = pa.array(map(str, range(len(texts))), pa.string())
        min_score = fields_of(PredictOptions)["min_score"].check(options.get("min_score"))
        return _withhold(results, min_score).add_column(0, "id", ids)

    def __fspath__(self) -> str:
        return os.fspath(self.run)

    def __reduce__(self) -> tuple[type[Model], tuple[Run]]:
        return Model, (self.run,)

    def __repr__(self) -> str:
        return f"<textkin.Model from `{self.run.command}` at {self.run.folder.address}>"


def load(run: Location) -> Model:
    """The model of a `train` or `cluster` run.

    >>> import textkin
    >>> run = textkin.train("samples/news.jsonl", classifier="bayes", output="runs/topics")
    >>> load("runs/topics").predict(["医生为患者开了药物。"])["label"].to_pylist()
    ['zh/医疗']
    """
    return Model(Run(run))
