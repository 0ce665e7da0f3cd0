"""What a sentence model says of terms: what each means, and which of its senses in the wordnet are likely."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Floats, row_numbers
from textkin.clustering.algebra import with_values
from textkin.lexicon.matching import Matches, unit_sum
from textkin.lexicon.meanings import keep_largest
from textkin.lexicon.wordnet import Wordnet
from textkin.semantic.encoder import Encoder
from textkin.semantic.passages import passages_of
from textkin.stages.context import Context
from textkin.stages.embed_list import embed_list
from textkin.text.tokenizer import Tokenizer
from textkin.vectors.joining import centre_of, centred

# Each gloss takes as long to embed as several terms, so only a term's likeliest senses are kept.
_SENSES_OF_A_TERM, _SENSES_OF_PARTS = 8, 4
# A sense whose gloss has a cosine to the term that is higher by this is e times as likely.
_TEMPERATURE = 0.1
# What the cosine of two terms' embeddings counts, beside 1 for their glosses'.
_IN_WORDNET, _NOT_IN_WORDNET = 0.1, 0.25


def read_meaning(
    context: Context, spelled: list[str], matches: Matches, wordnet: Wordnet, encoder: Encoder
) -> tuple[Floats, Matches]:
    """The terms' weighted embeddings, and their senses weighted by how near each gloss is to its term."""
    is_exact = matches.is_exact[row_numbers(matches.senses.indptr)]
    exact, of_parts = (
        with_values(matches.senses, matches.senses.data * kind) for kind in (is_exact, ~is_exact)
    )
    senses = sparse.csr_array(
        keep_largest(exact, _SENSES_OF_A_TERM) + keep_largest(of_parts, _SENSES_OF_PARTS)
    )
    synsets, places = np.unique(senses.indices, return_inverse=True)
    glosses = wordnet.synsets["gloss"].take(pa.array(synsets)).fill_null("").to_pylist()
    embeddings = embed_list(
        context, passages_of(pa.array([*spelled, *glosses], pa.string()), Tokenizer()).to_pylist(), encoder
    )
    terms, of_glosses = embeddings[: len(spelled)], embeddings[len(spelled) :]
    cosines = np.einsum("ij,ij->i", terms[row_numbers(senses.indptr)], of_glosses[places])
    weighted = with_values(senses, senses.data * np.exp(cosines / _TEMPERATURE))
    weights = np.where(matches.is_exact, _IN_WORDNET, _NOT_IN_WORDNET).astype(np.float32)
    return centred(terms, centre_of(terms)) * np.sqrt(weights)[:, None], Matches(
        unit_sum(weighted).sorted_indices(), matches.is_exact
    )
