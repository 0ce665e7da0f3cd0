"""The stages that compare documents: their features under a measure, and the graph of their neighbours."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Bools, Floats
from textkin.commands.common.job import Job, fingerprint
from textkin.commands.neighbors.options import SimilarityOptions
from textkin.engine.protocol import Dataset
from textkin.errors import InputError
from textkin.options import fields_of
from textkin.similarity.measures import Measure, named_measure
from textkin.stages.blocks import BlockSearch, FeatureBatch, full_matrix
from textkin.stages.read.corpus import Corpus
from textkin.stages.tokenize import TokenizedCorpus
from textkin.stages.vectorize import WeightedCorpus
from textkin.text.tokens import Tokens
from textkin.vectors.vectorizer import Vectorizer
from textkin.vectors.word_graphs import WordGraphs

_OPTIONS_OF = {"minkowski": ("p",), "mcs": ("beta", "window", "graph_terms", "edge_weight")}


@dataclass(frozen=True)
class Comparison:
    """What the similarity options ask for. It is small, so tasks and models may carry it."""

    measure: Measure
    graphs: WordGraphs | None

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Comparison:
        """From a job's settings, or a stored run's."""
        # A story has a bar for similarity, which words that no other text has should not keep a text under.
        unit = (
            settings["normalize"]
            and not settings.get("vector_column")
            and settings.get("method") != "entropy"
        )
        measure = named_measure(settings["similarity"], settings["p"], settings["beta"], unit)
        if settings.get("vector_column") and settings["similarity"] not in ("cosine", "euclidean"):
            raise InputError(
                f"--similarity {settings['similarity']} compares terms; with --vector-column use cosine or "
                "euclidean."
            )
        graphs = WordGraphs(settings["graph_terms"], settings["window"], settings["edge_weight"])
        return cls(measure, graphs if settings["similarity"] == "mcs" else None)

    def features(self, vectorizer: Vectorizer, tokens: Tokens) -> sparse.csr_array:
        """TF-IDF vectors, or word graphs."""
        if not self.graphs:
            return vectorizer.weigh(tokens)
        terms, vocabulary = vectorizer.analyzer(tokens), vectorizer.vocabulary
        return self.graphs.of_terms(vocabulary, tokens, terms)


def choose_comparison(job: Job[Any]) -> Comparison:
    """Call it before reading the input, so that a mistake in the options is reported at once."""
    settings, fields = job.settings, fields_of(SimilarityOptions)
    for similarity, names in _OPTIONS_OF.items():
        for name in names if similarity != settings["similarity"] else ():
            if settings[name] != fields[name].option.default:
                job.notes.append(
                    f"{fields[name].flag} had no effect, since it is for --similarity {similarity}."
                )
    return Comparison.of(settings)


@dataclass(frozen=True)
class ComparedCorpus:
    """Each document's features. They are computed when a search first needs them."""

    measure: Measure
    batches: Dataset[FeatureBatch]
    count: int
    key: str

    def only(self, job: Job[Any], wanted: Bools) -> ComparedCorpus:
        """The marked documents alone. They keep their ordinals."""
        shared = job.engine.broadcast(wanted)
        batches = self.batches.map(lambda batch: batch.where(shared.value))
        return replace(self, batches=batches, key=fingerprint(self.key, wanted))


def compare(job: Job[Any], comparison: Comparison, weighted: WeightedCorpus) -> ComparedCorpus:
    tokenized = weighted.tokenized
    if job.settings.get("vector_column"):
        return compare_embeddings(comparison, tokenized.corpus)
    if comparison.graphs:
        batches = features_by(job, comparison, tokenized, weighted.vectorizer)
    else:
        batches = weighted.batches.map(lambda batch: FeatureBatch(batch.ordinals, batch.vectors))
    key = fingerprint(weighted.key, repr(comparison))
    return ComparedCorpus(comparison.measure, batches, len(tokenized.corpus), key)


def compare_embeddings(comparison: Comparison, corpus: Corpus) -> ComparedCorpus:
    batches = corpus.batches.map(lambda batch: FeatureBatch(batch.ordinals, batch.embeddings))
    key = fingerprint(corpus.content_key, repr(comparison))
    return ComparedCorpus(comparison.measure, batches, len(corpus), key)


def features_by(
    job: Job[Any], comparison: Comparison, tokenized: TokenizedCorpus, vectorizer: Vectorizer
) -> Dataset[FeatureBatch]:
    """The features of any corpus by this vocabulary, persisted."""
    shared = job.engine.broadcast(vectorizer)
    return tokenized.batches.map(
        lambda batch: FeatureBatch(batch.ordinals, comparison.features(shared.value, batch.tokens))
    ).persist()


def block_search(job: Job[Any], compared: ComparedCorpus, k: int, limit: float | None = None) -> BlockSearch:
    corpus = (job.engine, compared.batches, compared.count, compared.measure)
    return BlockSearch(*corpus, k, limit, job.settings.get("block_size"), job.steps)


def neighbor_graph(job: Job[Any], compared: ComparedCorpus, k: int) -> sparse.csr_array:
    """Each document's k nearest others by ordinal, best first. The run keeps it as graph.parquet."""

    def compute() -> sparse.csr_array:
        graph = block_search(job, compared, k).within()
        columns = {"neighbors": graph.indices.astype(np.int32), "scores": graph.data}
        offsets = graph.indptr.astype(np.int32)
        lists = {name: pa.ListArray.from_arrays(offsets, cells) for name, cells in columns.items()}
        job.write("graph.parquet", pa.table(lists))
        return graph

    def load() -> sparse.csr_array:
        neighbors, scores = (column.combine_chunks() for column in job.folder.table("graph.parquet").columns)
        cells = (scores.flatten(), neighbors.flatten(), neighbors.offsets)
        return sparse.csr_array(tuple(map(np.array, cells)), shape=(compared.count, compared.count))

    return job.cached("graph", fingerprint(compared.key, k), compute, load)


def similarity_matrix(job: Job[Any], compared: ComparedCorpus) -> Floats:
    """The score of every pair, in the order of the ordinals, with zeros on the diagonal."""
    with job.stage("graph"):
        return full_matrix(job.engine, compared.batches, compared.measure)
