"""Joining a corpus's terms with its embeddings, in a mix that is chosen on a sample."""

from dataclasses import asdict, dataclass

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, find_in
from textkin.engine.protocol import Dataset
from textkin.runs.folder import Folder
from textkin.runs.vectorizers import frozen
from textkin.runs.writer import fingerprint
from textkin.semantic.encoder import Encoder
from textkin.semantic.mixing import SAMPLE_SIZE, Mix
from textkin.stages.blocks import FeatureBatch
from textkin.stages.context import Context
from textkin.stages.embed import embed_corpus
from textkin.stages.survey import lowest_hashes
from textkin.stages.vectorize import VectorBatch, WeightedCorpus
from textkin.text.languages import main_languages

MIX = "mix.json"


@dataclass(frozen=True)
class JoinedCorpus:
    encoder: Encoder
    mix: Mix
    is_multilingual: bool  # the corpus has several languages, and the encoder reads them
    batches: Dataset[tuple[VectorBatch, sparse.csr_array]]  # each with its joined vectors
    key: str

    @property
    def features(self) -> Dataset[FeatureBatch]:
        return self.batches.map(lambda pair: FeatureBatch(pair[0].ordinals, pair[1]))


def join_corpus(context: Context, weighted: WeightedCorpus, encoder: Encoder) -> JoinedCorpus:
    embedded, engine = embed_corpus(context, weighted.tokenized, encoder), context.engine
    is_multilingual = encoder.is_multilingual and len(main_languages(weighted.survey.language_shares)) > 1
    with context.stage("mix"):
        pairs = embedded.beside(engine, weighted.batches)
        wanted = engine.broadcast(np.sort(lowest_hashes(weighted.tokenized.corpus, SAMPLE_SIZE)))

        def draw(pair: tuple[VectorBatch, Floats]) -> tuple[sparse.csr_array, Floats]:
            rows = find_in(wanted.value, pair[0].ordinals)[0]
            rows = rows[pair[1][rows].any(axis=1)]
            return pair[0].vectors[rows], pair[1][rows]

        vectors, embeddings = zip(*pairs.map(draw).collect(), strict=True)
        words = weighted.vectorizer.vocabulary.words
        mix = Mix.fit(sparse.vstack(vectors, "csr"), np.concatenate(embeddings), words, is_multilingual)
        context.run.write(MIX, asdict(mix))
    context.run.metrics["encoder"] |= {"share": mix.share, "weight": mix.weight}
    batches = pairs.map(lambda pair: (pair[0], mix(pair[0].vectors, pair[1])))
    return JoinedCorpus(
        encoder, mix, is_multilingual, batches, fingerprint(weighted.key, embedded.key, asdict(mix))
    )


def read_mix(folder: Folder) -> Mix | None:
    return Mix(**frozen(folder.json(MIX))) if MIX in folder else None
