from itertools import combinations
from math import log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

from tests.lexicon.tiny_wordnet import SYNSETS, TERMS
from textkin.lexicon.ksim import Ksim, automatic_threshold, concept_senses, pca_weights
from textkin.lexicon.matching import match_terms
from textkin.lexicon.taxonomy import build_taxonomy
from textkin.lexicon.wordnet import NO_SENSE

NAMES = list(SYNSETS)


def senses_of(terms, wordnet):
    return concept_senses(match_terms(terms, wordnet).exact_senses, wordnet)


def test_the_five_parts_worked_by_hand(wordnet):
    ksim = Ksim.fit(wordnet)
    (parts,) = ksim.parts(np.array([NAMES.index("mortgage")]), np.array([NAMES.index("debt")]))
    # mortgage - loan - finance - debt: depths of 4 and 3 in a tree of 4; finance has 8 of the 26 below it.
    a = ksim.mean_distance
    assert parts == pytest.approx([a / (a + 3), 1 - (4 - 3) / 4, 1, 2 / 5, 1 - log(9) / log(26)])
    distances = shortest_path(wordnet.parents, directed=False, unweighted=True)
    assert a == pytest.approx(distances[distances > 0].mean(), rel=0.01)


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=16))
def test_any_hierarchy_agrees_with_shortest_paths_even_with_cycles(links):
    parents = sparse.csr_array((np.ones(len(links)), tuple(zip(*links, strict=True))), shape=(10, 10))
    first, second = np.indices((10, 10)).reshape(2, -1)
    parts = Ksim(build_taxonomy(parents), 3.0, np.full(5, 0.2)).parts(first, second)
    up = shortest_path(parents, unweighted=True)
    above_both = np.isfinite(up[first] + up[second]).sum(axis=1)
    above_either = np.isfinite(np.minimum(up[first], up[second])).sum(axis=1)
    assert parts[:, 0] == pytest.approx(3 / (3 + (up[first] + up[second]).min(axis=1)))
    assert parts[:, 3] == pytest.approx(above_both / above_either)
    assert parts[first == second] == pytest.approx(1)
    assert parts.reshape(10, 10, 5) == pytest.approx(parts.reshape(10, 10, 5).transpose(1, 0, 2))
    assert parts.min() >= 0
    assert parts.max() <= 1 + 1e-9


def test_weights_are_those_of_the_principal_components():
    random = np.random.default_rng(0)
    parts = random.random((200, 5)) @ random.random((5, 5))
    values, vectors = np.linalg.eigh(np.cov(parts.T))
    assert pca_weights(parts) == pytest.approx(vectors**2 @ (values / values.sum()))


def test_terms_take_their_best_pair_of_senses(wordnet):
    senses = senses_of(["bank", "loan", "lake", "zzz"], wordnet)
    scores, own, _ = Ksim.fit(wordnet).best_senses(senses, np.zeros(4, int), np.arange(4))
    assert [NAMES[synset] for synset in own[1:3]] == ["lender", "shore"]
    assert (scores[0], scores[3], own[3]) == (pytest.approx(1), 0, NO_SENSE)


@pytest.mark.parametrize("blocks", [1, 5])
def test_edges_in_blocks_are_those_of_every_pair(wordnet, blocks):
    ksim, senses = Ksim.fit(wordnet), senses_of(TERMS, wordnet)
    pairs = np.array(list(combinations(range(len(TERMS)), 2)))
    scores = ksim.best_senses(senses, *pairs.T)[0]
    threshold = automatic_threshold(scores, len(TERMS))
    edges = np.hstack(
        [ksim.edges(senses, rows, threshold) for rows in np.array_split(np.arange(len(TERMS)), blocks)]
    )
    assert sorted(edges[::-1].T.tolist()) == pairs[scores > threshold].tolist()
    assert 0 < edges.shape[1] < len(pairs) / 2


def test_the_automatic_threshold_links_three_percent_until_lists_grow_long():
    sample = np.linspace(0, 1, 10_001)
    assert automatic_threshold(sample, 2000) == pytest.approx(0.97, abs=1e-3)
    assert automatic_threshold(sample, 100_000) == pytest.approx(0.999, abs=2e-4)
