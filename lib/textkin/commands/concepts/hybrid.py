"""The default method of `concepts`: glosses, spelling and use in a corpus."""

import numpy as np
import pyarrow as pa
import Stemmer
from scipy import sparse

from textkin.arrays import Floats
from textkin.clustering.algebra import membership, multiply
from textkin.clustering.graphs import as_similarities
from textkin.commands.concepts.options import ConceptsOptions
from textkin.lexicon import cooccurrence
from textkin.lexicon.domains import find_domains, neighbor_count
from textkin.lexicon.matching import Matches
from textkin.lexicon.meanings import CharacterBackoff, GlossExpander
from textkin.lexicon.senses import Placements, SenseAssigner
from textkin.lexicon.spelling import character_grams
from textkin.lexicon.term_vectors import TermVectors
from textkin.lexicon.wordnet import Wordnet
from textkin.similarity.top_k import top_k
from textkin.stages.context import Context
from textkin.stages.convergence import noting_convergence
from textkin.stages.survey import Survey
from textkin.stages.tokenize import TokenBatch, TokenizedCorpus
from textkin.text.chinese import simplify_words
from textkin.text.latin import strip_accents
from textkin.text.tokens import Tokens

_BLOCK_TERMS = 1000


def place_by_meaning(
    context: Context,
    options: ConceptsOptions,
    spelled: list[str],
    matches: Matches,
    wordnet: Wordnet,
    known: Floats,
    corpus: tuple[TokenizedCorpus, Survey] | None,
    embeddings: Floats | None,
) -> tuple[Placements, Floats]:
    """Every membership, and how typical of its domain each is."""
    engine = context.engine
    blocks = engine.distribute(
        [slice(start, start + _BLOCK_TERMS) for start in range(0, len(spelled), _BLOCK_TERMS)]
    )
    uses = _uses(context, spelled, *corpus) if corpus else None
    with context.stage("describe"):
        shared = engine.broadcast(
            (GlossExpander.of(wordnet), CharacterBackoff.of(spelled, ~matches.is_exact, wordnet), matches)
        )

        def describe(rows: slice) -> sparse.csr_array:
            expander, backoff, matches = shared.value
            return expander.describe(backoff.add_to(matches.senses[rows], rows))

        glosses = sparse.vstack(blocks.map(describe).collect(), format="csr")
        described = TermVectors.join(glosses, character_grams(spelled)[0], uses, embeddings)
        del glosses
    with context.stage("neighbors"):
        neighbors = top_k(described.vectors, neighbor_count(len(spelled)), engine.workers)
        if embeddings is not None:  # whose cosines may be negative
            neighbors = as_similarities(neighbors, None)
    with context.stage("domains"), noting_convergence(context.run, "try another --seed or --domains"):
        probabilities = find_domains(described.vectors, neighbors, options.domains, known, options.seed)
        first = np.where(probabilities.any(axis=1), probabilities.argmax(axis=1), -1)
    with context.stage("senses"):
        assigner = SenseAssigner.of(described, first, probabilities.shape[1])
        shared_domains = engine.broadcast((assigner, described.glosses, first, known))

        def place(rows: slice) -> Placements:
            (expander, _, matches), (assigner, glosses, first, known) = shared.value, shared_domains.value
            senses, is_exact = matches.senses[rows], matches.is_exact[rows]
            found = assigner.place(expander, senses, is_exact, glosses[rows], first[rows], known[rows])
            return found._replace(terms=found.terms + rows.start)

        found = Placements.join(blocks.map(place).collect())
    is_first = found.domains == first[found.terms]
    scores = np.where(
        is_first & (known.sum(axis=1) == 0)[found.terms], probabilities.max(axis=1)[found.terms], found.scores
    )
    affinity = multiply(neighbors.T.tocsr(), membership(first, probabilities.shape[1]).T.toarray())
    # Short terms are the general ones, and make the better names.
    brevity = np.array([max(len(term), 2) for term in spelled])[found.terms] ** -0.7
    return found._replace(scores=scores), affinity[found.terms, found.domains] * scores * brevity


def _uses(context: Context, spelled: list[str], corpus: TokenizedCorpus, survey: Survey) -> sparse.csr_array:
    """Terms x documents. Terms and texts are stemmed alike, so "banks" is a use of "bank"."""
    is_raw, language = corpus.tokenizer.pretokenized, survey.languages[0]

    def searchable(tokens: Tokens) -> list[str]:
        words = (
            tokens.words
            if is_raw
            else Stemmer.Stemmer(language).stemWords(simplify_words(tokens.spellings).to_pylist())
        )
        return cooccurrence.searchable(tokens, [strip_accents(word) or "?" for word in words])

    with context.stage("cooccurrence"):
        # No text holds a NUL, which stands for a term that has no words.
        wanted = [text if text.strip() else "\0" for text in searchable(corpus.tokenizer(pa.array(spelled)))]
        patterns, pattern_of = np.unique(np.array(wanted, object), return_inverse=True)
        shared = context.engine.broadcast(patterns.tolist())

        def search(batch: TokenBatch) -> pa.Table:
            return cooccurrence.sample_uses(
                cooccurrence.find_uses(shared.value, searchable(batch.tokens), batch.ordinals)
            )

        found = corpus.batches.map(search).map_partitions(
            lambda parts: [cooccurrence.sample_uses(pa.concat_tables(parts))]
        )
        uses = cooccurrence.sample_uses(pa.concat_tables(found.collect()))
    context.run.counts["in_corpus"] = int(np.isin(pattern_of, uses["pattern"].to_numpy()).sum())
    return cooccurrence.use_vectors(uses, len(patterns))[pattern_of]
