import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from textkin.classifiers.folds import NEVER_HELD_OUT, assign_folds, held_out_rows, sample_rows
from textkin.classifiers.sample import Sample
from textkin.vectors.features import FeatureConfig
from textkin.vectors.grams import GramCounts


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 20)), min_size=1), st.integers(2, 6))
def test_copies_share_a_fold(documents, folds):
    labels, fingerprints = np.array(documents).T
    fold_of = assign_folds(labels, fingerprints, folds, seed=0)
    assert len(set(zip(fingerprints, fold_of, strict=True))) == len(set(fingerprints))


@given(st.lists(st.integers(0, 5), min_size=1), st.integers(2, 6))
def test_each_class_is_spread_evenly_unless_it_has_one_example(labels, folds):
    labels = np.array(labels)
    fold_of = assign_folds(labels, np.arange(len(labels)), folds, seed=0)
    for of_class in (fold_of[labels == label] for label in set(labels)):
        if len(of_class) == 1:
            assert of_class[0] == NEVER_HELD_OUT
        else:
            assert np.ptp(np.bincount(of_class, minlength=folds)) <= 1


@pytest.mark.parametrize(
    ("documents", "asked", "folds"), [(100, None, 5), (20_000, None, 1), (20_000, 3, 3), (4, 10, 4)]
)
def test_only_the_folds_that_are_needed_or_asked_for_are_used(documents, asked, folds):
    assert len(held_out_rows(np.arange(documents) % 2, np.arange(documents), asked, seed=0)) == folds


def test_a_sample_keeps_the_classes_shares_and_loses_none():
    labels = np.repeat([0, 1, 2], [900, 99, 1])
    rows = sample_rows(labels, np.random.default_rng(0).permutation(1000), 100)
    assert np.bincount(labels[rows]).tolist() == [89, 10, 1]


def test_a_folds_vocabulary_and_idf_owe_nothing_to_its_held_out_rows():
    random = np.random.default_rng(0)
    counts, places, keys = random.poisson(0.1, (40, 60)), random.permutation(40), np.arange(60)
    batches = [GramCounts(keys, sparse.csr_array(part)) for part in np.split(counts, [15])]
    sample = Sample(keys, batches, places, np.arange(40), np.arange(40) % 2, 2)
    training, held_out = np.arange(25), np.arange(25, 40)
    (found,) = sample.examples(sample.space(training, FeatureConfig()), held_out)

    counts = counts[places]
    counts = counts[:, (counts[training] > 0).sum(axis=0) >= 2]
    expected = TfidfTransformer(sublinear_tf=True).fit(counts[training]).transform(counts[held_out])
    assert found.vectors.toarray() == pytest.approx(expected.toarray(), abs=1e-6)
