"""Groups that nothing connects, and the shortcuts that a summary must own up to."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import textkin
from tests.clustering.planted import planted_texts

METHODS = ["hybrid", "spectral"]
PAIRS = [
    "The telescope found a comet",
    "A comet crossed the telescope",
    "Le beurre et la farine",
    "Mélanger la farine avec le beurre",
    "医生治疗患者",
    "患者感谢医生",
]


def clusters_of(run):
    return run.assignments["cluster"].to_numpy()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", ["auto", 3, "2..5"])
def test_unconnected_pairs_are_clusters_of_their_own(method, count):
    texts, topics = planted_texts([4], topical=1)
    run = textkin.cluster([*PAIRS, *texts], method=method, clusters=4 if count == 3 else count, min_df=1)
    assert adjusted_rand_score([1, 1, 2, 2, 3, 3, *topics], clusters_of(run)) == 1
    assert not any("nothing in common" in note for note in run.notes)


@pytest.mark.parametrize("method", METHODS)
def test_a_count_that_forces_them_together_is_noted_and_lowers_cohesion(method):
    run = textkin.cluster(PAIRS, method=method, clusters=1, min_df=1)
    assert run.clusters["cohesion"].to_pylist() == pytest.approx([1 / 3])
    assert "3 groups that have nothing in common" in " ".join(run.notes)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", ["auto", 3])
def test_scattered_pairs_neither_make_a_cluster_nor_join_one(method, count):
    texts, topics = planted_texts([60] * 3)
    words = [f"zz{first}{second}x" for first in "bcd" for second in "bcdfghjklm"]
    run = textkin.cluster(
        [*texts, *words, *(f"{word} {word}q" for word in words)], method=method, clusters=count, min_df=1
    )
    assert adjusted_rand_score(topics, clusters_of(run)[:180]) == 1
    assert set(clusters_of(run)[180:]) == {-1}


@settings(max_examples=25)
@given(st.lists(st.integers(2, 14), min_size=2, max_size=7), st.sampled_from(METHODS), st.integers(-1, 2))
def test_no_cluster_spans_unconnected_groups_where_the_count_allows(sizes, method, spare):
    texts, topics = planted_texts(sizes, topical=1)
    count = "auto" if spare < 0 else len(sizes) + spare
    labels = clusters_of(textkin.cluster(texts, method=method, clusters=count, min_df=1))
    found = set(labels) - {-1}
    assert all(len(set(topics[labels == label])) == 1 for label in found)
    assert count in ("auto", len(found))


def test_eigenvectors_that_do_not_converge_are_noted(monkeypatch):
    texts, _ = planted_texts([200] * 3, topical=0.1)
    assert not textkin.cluster(texts, method="spectral", clusters=5).notes
    monkeypatch.setattr("textkin.clustering.eigenvectors._MOST_PRODUCTS", 1)
    assert "did not converge" in " ".join(textkin.cluster(texts, method="spectral", clusters=5).notes)


def test_communities_names_the_hubs_that_it_sets_aside():
    cliques = [edge for group in range(80) for edge in combinations([f"{group}{end}" for end in "abcd"], 2)]
    assert not textkin.communities(cliques).notes
    spokes = [("hub", vertex) for vertex in sorted({"leaf", *np.ravel(cliques).tolist()})]
    run = textkin.communities([*cliques, *spokes])
    assert {row["id"] for row in run.assignments.to_pylist() if row["cluster"] == -1} == {"hub", "leaf"}
    assert run.metrics["hubs"] == ["hub"]
    assert "in cluster -1, with 1 linked to nothing else: hub." in " ".join(run.notes)
