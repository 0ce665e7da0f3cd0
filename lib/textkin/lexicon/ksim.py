"""KSIM: five similarities of two concepts in a wordnet, weighted by their principal components."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints, take_rows
from textkin.compiling import kernel, step
from textkin.lexicon.taxonomy import Taxonomy, build_taxonomy
from textkin.lexicon.wordnet import NO_SENSE, Wordnet

PARTS = {"CS": "distance", "HS": "depth", "PS": "density", "SS": "overlap", "IS": "information"}

_SAMPLE_PAIRS = 100_000
_UNRELATED = 1 << 20
_LINKED_SHARE, _FEWEST_LINKS, _MOST_LINKS = 0.03, 4, 100


@step
def _mark(tree: Taxonomy, steps_to: Ints, synset: int, marked: bool) -> None:
    for place in range(tree.offsets[synset], tree.offsets[synset + 1]):
        steps_to[tree.ancestors[place]] = tree.steps[place] if marked else _UNRELATED


@step
def _parts(tree: Taxonomy, steps_to: Ints, a: int, b: int, mean_distance: float) -> tuple[float, ...]:
    """CS, HS, PS, SS and IS, once `steps_to` marks a's ancestors."""
    distance, shared, information = _UNRELATED, 0, 0.0
    for place in range(tree.offsets[b], tree.offsets[b + 1]):
        ancestor = tree.ancestors[place]
        if steps_to[ancestor] < _UNRELATED:
            distance = min(distance, steps_to[ancestor] + tree.steps[place])
            information = max(information, tree.information[ancestor])
            shared += 1
    either = tree.offsets[a + 1] - tree.offsets[a] + tree.offsets[b + 1] - tree.offsets[b] - shared
    return (
        mean_distance / (mean_distance + distance) if shared else 0.0,
        1 - abs(tree.depth[a] - tree.depth[b]),
        1 - abs(tree.density[a] - tree.density[b]),
        shared / either,
        1.0 if a == b else 2 * information / max(tree.information[a] + tree.information[b], 1e-12),
    )


@kernel()
def _parts_of_pairs(tree: Taxonomy, first: Ints, second: Ints, mean_distance: float) -> Floats:
    parts = np.empty((len(first), 5))
    steps_to = np.full(len(tree.depth), _UNRELATED, np.int32)
    for pair in range(len(first)):
        _mark(tree, steps_to, first[pair], True)
        for column, part in enumerate(_parts(tree, steps_to, first[pair], second[pair], mean_distance)):
            parts[pair, column] = part
        _mark(tree, steps_to, first[pair], False)
    return parts


@kernel()
def _edges_above(
    tree: Taxonomy,
    offsets: Ints,
    senses: Ints,
    rows: Ints,
    mean_distance: float,
    weights: Floats,
    threshold: float,
) -> tuple[list[int], list[int]]:
    sources, targets = [0][:0], [0][:0]
    steps_to = np.full(len(tree.depth), _UNRELATED, np.int32)
    linked_to = np.full(len(offsets), -1, np.int64)
    w1, w2, w3, w4, w5 = weights[0], weights[1], weights[2], weights[3], weights[4]
    for row in rows:
        for a in senses[offsets[row] : offsets[row + 1]]:
            _mark(tree, steps_to, a, True)
            for other in range(row):
                for place in range(offsets[other], offsets[other + 1]):
                    x1, x2, x3, x4, x5 = _parts(tree, steps_to, a, senses[place], mean_distance)
                    score = w1 * x1 + w2 * x2 + w3 * x3 + w4 * x4 + w5 * x5
                    if score > threshold and linked_to[other] != row:
                        linked_to[other] = row
                        sources.append(row)
                        targets.append(other)
            _mark(tree, steps_to, a, False)
    return sources, targets


def pca_weights(parts: Floats) -> Floats:
    """w_i = sum_j q_j v_ij^2, for the covariance's eigenvectors v_j and their explained shares q_j.

    That sum is the diagonal of the covariance over its trace, so no decomposition is needed.
    """
    variances = parts.var(axis=0)
    return variances / variances.sum() if variances.any() else np.full(len(variances), 1 / len(variances))


@dataclass(frozen=True)
class Ksim:
    """Its constants come from the wordnet alone, so a pair of terms scores the same in any list."""

    taxonomy: Taxonomy
    mean_distance: float
    weights: Floats

    @classmethod
    def fit(cls, wordnet: Wordnet) -> Self:
        taxonomy = build_taxonomy(wordnet.parents)
        concepts = np.flatnonzero(wordnet.is_noun if wordnet.is_noun.any() else ~wordnet.is_noun)
        first, second = np.random.default_rng(0).choice(concepts, (2, _SAMPLE_PAIRS))
        scores = _parts_of_pairs(taxonomy, first, second, 1.0)[first != second, 0]  # 1 / (1 + distance)
        mean_distance = float(np.mean(1 / scores[scores > 0] - 1)) if scores.any() else 1.0
        weights = pca_weights(_parts_of_pairs(taxonomy, first, second, mean_distance))
        return cls(taxonomy, mean_distance, weights)

    def parts(self, first: Ints, second: Ints) -> Floats:
        """The five similarities of each pair of synsets."""
        return _parts_of_pairs(self.taxonomy, first.astype(int), second.astype(int), self.mean_distance)

    def best_senses(self, senses: sparse.csr_array, first: Ints, second: Ints) -> tuple[Floats, Ints, Ints]:
        """For each pair of terms, their KSIM and the two synsets that give it; 0 and NO_SENSE without any."""
        counts = np.diff(senses.indptr).astype(int)
        combinations = counts[first] * counts[second]
        pair = np.repeat(np.arange(len(first)), combinations)
        starts = np.cumsum(combinations) - combinations
        left, right = np.divmod(np.arange(len(pair)) - starts[pair], counts[second][pair])
        a = senses.indices[senses.indptr[first][pair] + left]
        b = senses.indices[senses.indptr[second][pair] + right]
        scores = (self.parts(a, b) * self.weights).sum(axis=1)
        scored = combinations > 0
        best = np.lexsort((-scores, pair))[starts[scored]]
        result = np.zeros(len(first)), np.full(len(first), NO_SENSE), np.full(len(first), NO_SENSE)
        for column, values in zip(result, (scores, a, b), strict=True):
            column[scored] = values[best]
        return result

    def sample_scores(self, senses: sparse.csr_array, seed: int) -> Floats:
        """The KSIM of all pairs of these terms, or of a sample if they are many."""
        terms = senses.shape[0]
        if terms * (terms - 1) // 2 <= _SAMPLE_PAIRS:
            first, second = np.triu_indices(terms, 1)
        else:
            first, second = np.random.default_rng(seed).integers(terms, size=(2, _SAMPLE_PAIRS))
        return self.best_senses(senses, first[first != second], second[first != second])[0]

    def narrowed(self, synsets: Ints) -> tuple[Ksim, Ints]:
        """The same measure over only these synsets and their ancestors, and the old numbers of all those."""
        tree = self.taxonomy
        kept = np.unique(tree.ancestors[take_rows(tree.offsets, synsets)[0]])
        places, offsets = take_rows(tree.offsets, kept)
        ancestors = np.searchsorted(kept, tree.ancestors[places]).astype(np.int32)
        per_synset = tree.depth[kept], tree.density[kept], tree.information[kept]
        return replace(self, taxonomy=Taxonomy(offsets, ancestors, tree.steps[places], *per_synset)), kept

    def edges(self, senses: sparse.csr_array, rows: Ints, threshold: float) -> Ints:
        """As two rows, the pairs of these terms with earlier ones whose KSIM exceeds the threshold."""
        arrays = senses.indptr.astype(int), senses.indices.astype(int), rows.astype(int)
        return np.array(
            _edges_above(self.taxonomy, *arrays, self.mean_distance, self.weights, threshold), np.int32
        )


def concept_senses(senses: sparse.csr_array, wordnet: Wordnet) -> sparse.csr_array:
    """The senses that KSIM compares: a term's nouns or, failing those, whatever else is in a hierarchy."""
    in_hierarchy = np.diff(wordnet.parents.indptr) > 0
    nouns = sparse.csr_array(senses.multiply(wordnet.is_noun))
    chosen = nouns + senses.multiply(in_hierarchy).multiply(nouns.sum(axis=1)[:, None] == 0)
    chosen.eliminate_zeros()
    return chosen.sorted_indices()


def automatic_threshold(sample: Floats, terms: int) -> float:
    """What the top 3% of pairs exceed; more in a short list, to link anything, and fewer in a long one."""
    if not len(sample):
        return 1.0
    share = np.clip(_LINKED_SHARE * terms, _FEWEST_LINKS, _MOST_LINKS) / terms
    cut = np.quantile(sample, 1 - min(share, 0.5), method="higher")
    # Siblings tie in their hundreds. Halfway to the next score takes all of them, whatever the rounding.
    return float(cut + sample[sample < cut - 1e-9].max(initial=0)) / 2
