from collections import Counter
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textkin.text.analyzer import Analyzer
from textkin.text.tokenizer import Tokenizer
from textkin.vectors.features import FeatureConfig, FeatureSpace, frequent_keys
from textkin.vectors.grams import KEY_BITS, Kind, count_grams, fingerprints, first_key
from textkin.vectors.key_index import KeyIndex

WORDS = ["cat", "dog", "the", "中国", "国家", "中"]
ANALYZER = Analyzer(stop_words={"en": ("the",)}, pretokenized=True)


def count(texts, kinds=tuple(Kind)):
    tokens = Tokenizer(pretokenized=True)(pa.array(texts, pa.string()))
    return count_grams(tokens, ANALYZER(tokens), kinds)


def spelled_out(words):
    terms = [word for word in words if word != "the"]
    units = [unit for word in words for unit in ([word] if word.isascii() else word)]
    kinds = terms, pairwise(terms), units, pairwise(units), terms[:12]
    return Counter((kind, feature) for kind, features in enumerate(kinds) for feature in features)


@given(st.lists(st.lists(st.sampled_from(WORDS), max_size=20), min_size=1, max_size=6))
def test_counts_are_those_of_the_features_spelled_out(documents):
    expected = [spelled_out(words) for words in documents]
    columns = [[row[feature] for row in expected] for feature in set().union(*expected)]
    found = count([" ".join(words) for words in documents]).matrix
    assert sorted(found.toarray().T.tolist()) == sorted(columns)


def test_a_key_means_the_same_in_every_batch():
    alone, among_others = count(["dog 中国"]), count(["cat 国家", "dog 中国"])
    assert np.array_equal(alone.keys, among_others.keys[among_others.matrix[[1]].indices])


def test_keys_never_change_since_saved_models_hold_them():
    assert count(["cat 中"]).keys.tolist() == [
        886235266490,
        3880646445939,
        4514519942747,
        8912566453851,
        9682328288698,
        12676739468147,
        14080374799802,
        17074785979251,
    ]


KEYS = st.integers(0, 2**KEY_BITS - 1)


@given(st.sets(KEYS), st.lists(KEYS))
def test_the_index_finds_the_known_keys_and_no_others(known, others):
    known = sorted(known)
    keys = [*others, *known]
    found = KeyIndex(np.array(known, np.int64)).places(np.array(keys, np.int64))
    assert found.tolist() == [known.index(key) if key in known else -1 for key in keys]


def test_fingerprints_ignore_case_and_punctuation_but_no_word():
    tokens = Tokenizer()(pa.array(["It is good.", "it is, GOOD", "It is not good."]))
    first, retyped, other = fingerprints(tokens)
    assert first == retyped != other


def test_the_commonest_keys_are_the_same_however_the_tally_is_split():
    random = np.random.default_rng(0)
    tally = pa.table(
        {"key": first_key(Kind.PAIR) + random.permutation(100), "df": random.integers(1, 5, 100)}
    )
    parts = pa.concat_tables(frequent_keys(part, 2, 30) for part in (tally[:70], tally[70:]))
    whole = frequent_keys(tally, 2, 30)
    assert frequent_keys(parts, 2, 30) == whole
    assert sorted(whole["df"].to_pylist()) == sorted(tally["df"].to_pylist())[-30:]


def test_the_opening_keeps_its_weight_in_a_long_text():
    counts = count(["cat dog", " ".join(f"w{number}" for number in range(500))])
    space = FeatureSpace.fit(
        counts.keys, counts.tally()["df"].to_numpy(), 2, FeatureConfig("grams", min_df=1)
    )
    vectors = space.vectors(counts).toarray()
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 1])
    assert np.linalg.norm(vectors[:, space.first_column(Kind.OPENING) :], axis=1) == pytest.approx([0.28] * 2)
