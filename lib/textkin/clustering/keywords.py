"""The words that a person would pick to tell a cluster from the others.

Candidates come from sums over every document. A sample of their uses then shows which of them are only
common because one byline, signature or disclaimer is.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, zip_longest
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import MIXER, Bools, Floats, Ints, row_numbers
from textkin.clustering.algebra import reciprocal, unit_sparse_rows, with_values
from textkin.clustering.graphs import best_first, nearest
from textkin.text.analyzer import FUNCTION_MARK, NO_TERM
from textkin.text.characters import is_han
from textkin.text.hashing import hash_words
from textkin.text.negation import are_negated
from textkin.text.tokens import Tokens

_KEYWORDS = 10
_CANDIDATES = 40
_SAMPLED_MEMBERS = 150
_PHRASE_WORDS = 4
_GREATEST_LIFT = 30
# What a use counts for when it is no part of a clause, as in a link or a tag.
_WEIGHT_ALONE = 0.2
_NEGATION_WEIGHT = 0.5
_LEAST_LANGUAGE = 0.05  # of a cluster's members, for keywords in it
_FIXED_POINT = 2**16
# Words of bylines and mail headers, whose wording varies too much to be found as boilerplate.
_BYLINE_WORDS = (
    "本报(?:讯|记者)?|记者|讯|电|摄|报道|通讯员|实习生|(?:责任)?编辑|责编|来源|作者|新华[社网]|中新[社网]"
    "|afp|reuters?|subject|writes|wrote|said|says"
)
# Japanese writes its particles and endings in these.
_HIRAGANA = "[ぁ-ゟ]+"


def sum_vectors(clusters_of: sparse.csr_array, vectors: sparse.csr_array) -> sparse.csr_array:
    """A batch's part of each cluster's sum of vectors, as integers, which add up alike in any order."""
    unit = unit_sparse_rows(vectors)
    unit.data = np.ceil(unit.data * _FIXED_POINT).astype(np.int64)
    return (clusters_of != 0).T.tocsr().astype(np.int64) @ unit


class Keywords(NamedTuple):
    words: list[list[str]]  # of each cluster, best first
    weights: sparse.csr_array  # clusters x terms, 1 for a cluster's best


class Uses(NamedTuple):
    """Occurrences of candidates, with hashes of the phrases that each ends and begins."""

    documents: Ints
    terms: Ints
    before: Ints
    after: Ints
    is_alone: Bools


@dataclass(frozen=True)
class Shortlist:
    """The candidates for each cluster's keywords."""

    scores: sparse.csr_array  # clusters x terms, each row best first
    sampled: sparse.csr_array  # documents x clusters: the sample of members whose uses are looked at
    terms: Ints  # all that are on the list
    words: pa.Array  # each term's spelling
    is_negation: Bools  # for each term. Those are two tokens, so their uses are not looked for.

    @classmethod
    def draw(cls, members: sparse.csr_array, sums: sparse.csr_array, vocabulary: pa.Table) -> Self:
        """`sums` has a row for each cluster of `members`, and one more for the whole corpus."""
        scores = _distinctiveness(sums[:-1].sorted_indices(), sums[[-1]].toarray()[0])
        scores.data *= ~np.asarray(pc.starts_with(vocabulary["term"], FUNCTION_MARK))[scores.indices]
        shortlist = _best(scores, 2 * _CANDIDATES)
        terms, places = np.unique(shortlist.indices, return_inverse=True)
        words, names = (vocabulary[column].take(terms).combine_chunks() for column in ("word", "term"))
        readability = np.array([_readability(word) for word in words.to_pylist()]) * ~are_unreadable(words)
        shortlist.data = shortlist.data * readability[places]

        sampled = sample_members(members)
        return cls(_best(shortlist, _CANDIDATES), sampled.T.tocsr(), terms, words, are_negated(names))

    def find_uses(self, documents: Ints, tokens: Tokens) -> Uses:
        """The candidates' uses by the sampled members in a batch, whose rows are these documents."""
        rows = np.flatnonzero(np.diff(self.sampled.indptr)[documents])
        documents, tokens = documents[rows], tokens.take(rows)
        found = pc.index_in(tokens.spellings, self.words).fill_null(-1).to_numpy()
        terms = np.append(self.terms, NO_TERM)[found][tokens.codes]
        places = np.flatnonzero(terms != NO_TERM)
        owners = row_numbers(tokens.offsets)[places]
        if len(places):
            wanted = (self.sampled[documents] @ self.scores).sorted_indices()[owners, terms[places]] > 0
            places, owners = places[wanted], owners[wanted]
        hashes = hash_words(tokens.spellings)
        starts, ends = tokens.offsets[owners], tokens.offsets[owners + 1]

        def phrase_from(firsts: Ints) -> Ints:
            """At either end of a document the phrase slides inward, so that it is always as long."""
            firsts = np.maximum(np.minimum(firsts, ends - _PHRASE_WORDS), starts)
            total = terms[places].astype(np.uint64)
            for step in range(_PHRASE_WORDS):
                total = total * MIXER + hashes[tokens.codes[np.minimum(firsts + step, ends - 1)]]
            return total

        is_mark = np.append(np.asarray(pc.utf8_is_space(tokens.spellings))[tokens.codes], True)
        is_alone = (is_mark[places - 1] | (places == starts)) & (is_mark[places + 1] | (places + 1 == ends))
        before, after = phrase_from(places + 1 - _PHRASE_WORDS), phrase_from(places)
        return Uses(documents[owners], terms[places], before, after, is_alone)

    def keywords(self, batches: Sequence[Uses]) -> Keywords:
        documents, terms, before, after, is_alone = map(np.concatenate, zip(*batches, strict=True))
        # A use counts for 1/n where n documents have it in the very same words.
        weights = 1 / np.maximum(_documents_with(before, documents), _documents_with(after, documents))
        weights[is_alone] *= _WEIGHT_ALONE
        pairs, pair_of = np.unique(
            documents.astype(np.int64) * self.scores.shape[1] + terms, return_inverse=True
        )
        best = np.zeros(len(pairs))
        np.maximum.at(best, pair_of, weights)
        shape = self.sampled.shape[0], self.scores.shape[1]
        document_weights = sparse.csr_array((best, np.divmod(pairs, shape[1])), shape=shape)
        members = self.sampled.T.tocsr().astype(float)
        weight_sums, user_counts = members @ document_weights, members @ document_weights.sign()

        scores = self.scores.copy()
        if scores.nnz:
            cells = row_numbers(scores.indptr), scores.indices
            total, users = weight_sums.sorted_indices()[cells], user_counts.sorted_indices()[cells]
            # The second factor marks down a word that only one or two members have.
            weights = (0.01 + (total * reciprocal(users)) ** 2) * (users + 0.01) / (users + 2)
            is_negation = self.is_negation[np.searchsorted(self.terms, scores.indices)]
            scores.data = scores.data * np.where(is_negation, _NEGATION_WEIGHT, weights)
        ranked = _best(scores, _CANDIDATES)
        words = self.words.take(np.searchsorted(self.terms, ranked.indices)).to_pylist()
        lists = [_without_variants(words[start:end]) for start, end in pairwise(ranked.indptr.tolist())]
        firsts = ranked.data[ranked.indptr[row_numbers(ranked.indptr)]]
        return Keywords(lists, with_values(ranked, np.sqrt(ranked.data / firsts)))


def take_turns(keywords: Sequence[list[str]], sizes: Floats) -> list[str]:
    """One cluster's keywords, from those of each language. `sizes` counts its members in each."""
    order = np.argsort(-sizes, kind="stable")
    lists = (keywords[place] for place in order[sizes[order] >= _LEAST_LANGUAGE * sizes.sum()])
    return list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*lists)))))[:_KEYWORDS]


def sample_members(members: sparse.csr_array) -> sparse.csr_array:
    """Of each cluster, a bounded number at even steps."""
    sampled, sizes = members.sorted_indices(), np.diff(members.indptr)
    ranks = np.arange(members.nnz) - np.repeat(members.indptr[:-1], sizes)
    sampled.data = ranks % np.repeat(-(-sizes // _SAMPLED_MEMBERS), sizes) == 0
    sampled.eliminate_zeros()
    return sampled


def _distinctiveness(sums: sparse.csr_array, overall: Ints) -> sparse.csr_array:
    """A term's share of its cluster, times a measure of how much larger that is than its share elsewhere."""
    totals = sums.sum(axis=1)[row_numbers(sums.indptr)]
    inside = sums.data / totals
    outside = (overall[sums.indices] - sums.data) / (overall.sum() - totals + 1)
    # Past a point, being yet more exclusive only favours the rare: a model number over "computer".
    lift = inside / (outside + inside / _GREATEST_LIFT)
    scores = inside * np.log(lift.clip(1.01)) * lift / (1 + lift)
    return with_values(sums, scores)


def are_unreadable(words: pa.Array) -> Bools:
    """Words that describe no topic, however common they are in it."""
    return np.asarray(pc.match_substring_regex(words, f"^(?:{_BYLINE_WORDS}|{_HIRAGANA})$"))


def _readability(word: str) -> float:
    """Lone characters, initials and codes seldom mean much out of context."""
    is_terse = len(word) <= (1 if is_han(word[0]) else 2)
    return 0.3 if is_terse or any(map(str.isdigit, word)) else 1


def _best(scores: sparse.csr_array, count: int) -> sparse.csr_array:
    """Equal scores stay in term order."""
    scores.eliminate_zeros()
    return nearest(best_first(scores), count)


def _documents_with(contexts: Ints, documents: Ints) -> Floats:
    """For each use, how many documents have its context."""
    _, context_of = np.unique(contexts, return_inverse=True)
    # Asking for counts makes NumPy sort, which is quicker here than its hash table.
    pairs = np.unique((context_of.astype(np.int64) << 32) + documents, return_counts=True)[0]
    return np.bincount(pairs >> 32).astype(float)[context_of]


def _without_variants(words: list[str]) -> list[str]:
    """The first few, without the likes of "israeli" after "israel", which stemming leaves apart."""
    chosen: list[str] = []
    for word in words:
        if len(chosen) < _KEYWORDS and not any(
            _extends(word, other) or _extends(other, word) for other in chosen
        ):
            chosen.append(word)
    return chosen


def _extends(word: str, root: str) -> bool:
    return word.startswith(root) and len(root) >= 5 and len(word) <= len(root) + 3 and word.isalpha()
