"""The default method of `concepts`: glosses, spelling and use in a corpus."""

from typing import Any

import numpy as np
import pyarrow as pa
import Stemmer
from scipy import sparse

from textkin.arrays import Floats
from textkin.clustering.algebra import membership, multiply
from textkin.commands.common.job import Job
from textkin.lexicon import cooccurrence
from textkin.lexicon.domains import find_domains, neighbor_count
from textkin.lexicon.matching import Matches
from textkin.lexicon.meanings import Lookalikes, Meanings
from textkin.lexicon.senses import Placements, SenseJudge
from textkin.lexicon.spelling import character_grams
from textkin.lexicon.term_vectors import TermVectors
from textkin.lexicon.wordnet import Wordnet
from textkin.similarity.top_k import top_k
from textkin.stages.survey import Survey
from textkin.stages.tokenize import TokenBatch, TokenizedCorpus
from textkin.text.chinese import simplify_words
from textkin.text.latin import strip_accents
from textkin.text.tokens import Tokens

_BLOCK_TERMS = 1000


def place_by_meaning(
    job: Job[Any],
    spelled: list[str],
    matches: Matches,
    wordnet: Wordnet,
    known: Floats,
    corpus: tuple[TokenizedCorpus, Survey] | None,
) -> tuple[Placements, Floats]:
    """Every membership, and how typical of its domain each is."""
    engine = job.engine
    blocks = engine.distribute(
        [slice(start, start + _BLOCK_TERMS) for start in range(0, len(spelled), _BLOCK_TERMS)]
    )
    uses = _uses(job, spelled, *corpus) if corpus else None
    with job.stage("describe"):
        shared = engine.broadcast(
            (Meanings.of(wordnet), Lookalikes.of(spelled, ~matches.is_exact, wordnet), matches)
        )

        def describe(rows: slice) -> sparse.csr_array:
            meanings, lookalikes, matches = shared.value
            return meanings.describe(lookalikes.add_to(matches.senses[rows], rows))

        glosses = sparse.vstack(blocks.map(describe).collect(), format="csr")
        described = TermVectors.join(glosses, character_grams(spelled)[0], uses)
        del glosses
    with job.stage("neighbors"):
        neighbors = top_k(described.vectors, neighbor_count(len(spelled)), engine.workers)
    with job.stage("domains"):
        beliefs = find_domains(
            described.vectors, neighbors, job.settings["domains"], known, job.settings["seed"]
        )
        first = np.where(beliefs.any(axis=1), beliefs.argmax(axis=1), -1)
    with job.stage("senses"):
        judged = engine.broadcast(
            (
                SenseJudge.of(described, first, beliefs.shape[1]),
                described.glosses,
                first,
                known,
            )
        )

        def place(rows: slice) -> Placements:
            (meanings, _, matches), (judge, glosses, first, known) = shared.value, judged.value
            senses, is_exact = matches.senses[rows], matches.is_exact[rows]
            found = judge.place(meanings, senses, is_exact, glosses[rows], first[rows], known[rows])
            return found._replace(terms=found.terms + rows.start)

        found = Placements.join(blocks.map(place).collect())
    is_first = found.domains == first[found.terms]
    scores = np.where(
        is_first & (known.sum(axis=1) == 0)[found.terms], beliefs.max(axis=1)[found.terms], found.scores
    )
    closeness = multiply(neighbors.T.tocsr(), membership(first, beliefs.shape[1]).T.toarray())
    # Short terms are the general ones, and make the better names.
    brevity = np.array([max(len(term), 2) for term in spelled])[found.terms] ** -0.7
    return found._replace(scores=scores), closeness[found.terms, found.domains] * scores * brevity


def _uses(job: Job[Any], spelled: list[str], corpus: TokenizedCorpus, survey: Survey) -> sparse.csr_array:
    """Terms x documents. Terms and texts are stemmed alike, so "banks" is a use of "bank"."""
    is_raw, language = corpus.tokenizer.pretokenized, survey.languages[0]

    def searchable(tokens: Tokens) -> list[str]:
        words = (
            tokens.words
            if is_raw
            else Stemmer.Stemmer(language).stemWords(simplify_words(tokens.spellings).to_pylist())
        )
        return cooccurrence.searchable(tokens, [strip_accents(word) or "?" for word in words])

    with job.stage("cooccurrence"):
        # No text holds a NUL, which stands for a term that has no words.
        wanted = [text if text.strip() else "\0" for text in searchable(corpus.tokenizer(pa.array(spelled)))]
        patterns, pattern_of = np.unique(np.array(wanted, object), return_inverse=True)
        shared = job.engine.broadcast(patterns.tolist())

        def search(batch: TokenBatch) -> pa.Table:
            return cooccurrence.sample_uses(
                cooccurrence.find_uses(shared.value, searchable(batch.tokens), batch.ordinals)
            )

        found = corpus.batches.map(search).map_partitions(
            lambda parts: [cooccurrence.sample_uses(pa.concat_tables(parts))]
        )
        uses = cooccurrence.sample_uses(pa.concat_tables(found.collect()))
    job.counts["in_corpus"] = int(np.isin(pattern_of, uses["pattern"].to_numpy()).sum())
    return cooccurrence.use_vectors(uses, len(patterns))[pattern_of]
