import math
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

import textkin

TEXTS = st.lists(
    st.lists(st.sampled_from("abcdeé中"), min_size=1, max_size=8).map(" ".join), min_size=1, max_size=8
)


def dense(run):
    matrix = np.zeros((run.vectors.num_rows, run.vocabulary.num_rows))
    for row, vector in enumerate(run.vectors.to_pylist()):
        matrix[row, vector["indices"]] = vector["values"]
    return matrix


def vectors_by_id(run):
    return run.table("vectors", ["id", "indices", "values"]).sort_by("id").to_pylist()


def terms(run):
    return set(run.vocabulary["term"].to_pylist())


@settings(max_examples=15)
@given(TEXTS, st.booleans())
def test_sublinear_weights_equal_scikit_learns(texts, normalize):
    run = textkin.vectorize(texts, pretokenized=True, min_df=1, normalize=normalize)
    peer = TfidfVectorizer(analyzer=str.split, sublinear_tf=True, norm="l2" if normalize else None)
    np.testing.assert_allclose(dense(run), peer.fit_transform(texts).toarray(), rtol=1e-6)
    assert run.vocabulary["term"].to_pylist() == list(peer.get_feature_names_out())


@settings(max_examples=15)
@given(TEXTS, st.sampled_from(["classic", "binary"]))
def test_other_weights_follow_their_formulas(texts, weighting):
    run = textkin.vectorize(texts, pretokenized=True, weighting=weighting, normalize=False)
    df = Counter(word for text in texts for word in set(text.split()))
    vocabulary = sorted(word for word in df if df[word] >= 2)

    def weight(tf, word):
        return tf * math.log(len(texts) / df[word]) if weighting == "classic" else min(tf, 1)

    expected = [[weight(text.split().count(word), word) for word in vocabulary] for text in texts]
    np.testing.assert_allclose(dense(run), expected, rtol=1e-6)
    assert run.vocabulary["df"].to_pylist() == [df[word] for word in vocabulary]


def test_engine_batches_and_row_order_change_nothing(sample, sample_rows, master, request):
    expected = textkin.vectorize(sample)
    request.getfixturevalue("small_batches")
    run = textkin.vectorize(random.Random(0).sample(sample_rows, len(sample_rows)), master=master)
    assert len(run.folder.files("vectors.parquet")) > 5
    assert vectors_by_id(run) == vectors_by_id(expected)
    assert run.vocabulary == expected.vocabulary


def test_a_term_is_shown_as_its_commonest_word():
    vocabulary = textkin.vectorize(["l'histoire", "les histoires", "une histoire"]).vocabulary
    assert vocabulary.select(["term", "word", "df"]).to_pylist() == [
        {"term": "histoir", "word": "histoire", "df": 3}
    ]


def test_short_texts_take_the_corpus_language():
    assert "cheval" in terms(textkin.vectorize(["chevaux", "le cheval est dans le pré"]))


@pytest.mark.parametrize("segmenter", ["builtin", "rjieba"])
def test_a_dictionary_reaches_every_worker_and_leaves_with_its_job(
    tmp_path, master, segmenter, small_batches
):
    texts = [f"云端运算平台和数字孪生城市 {'filler ' * 150}"] * 12
    (tmp_path / "a.txt").write_text("云端运算\n", "utf-8")
    (tmp_path / "b.txt").write_text("数字孪生\n", "gb18030")
    for dictionary, expected in [("a.txt", {"云端运算": 12}), ("b.txt", {"数字孪生": 12}), (None, {})]:
        user_dict = dictionary and (tmp_path / dictionary).as_uri()
        vocabulary = textkin.vectorize(
            texts, user_dict=user_dict, segmenter=segmenter, master=master
        ).vocabulary.to_pylist()
        assert {row["term"]: row["df"] for row in vocabulary if len(row["term"]) == 4} == expected


@pytest.mark.parametrize("option", ["user_dict", "stop_words"])
def test_a_missing_word_list_fails_by_name_before_the_corpus_is_read(option):
    with pytest.raises(textkin.InputError, match=r"absent-list\.txt does not exist"):
        textkin.vectorize("absent-corpus.csv", **{option: "absent-list.txt"})


def test_stop_words_add_to_the_built_in_ones_unless_none_is_given(tmp_path):
    (own := tmp_path / "stop.txt").write_text("cats")
    texts = ["the cats and dogs"] * 2
    assert terms(textkin.vectorize(texts, stop_words=own)) == {"~the", "~and", "dog"}
    assert terms(textkin.vectorize(texts, stop_words=["none", own])) == {"the", "and", "dog"}


def test_previous_tokenises_only_new_texts_and_equals_a_fresh_run(
    tmp_path, sample_rows, master, small_batches
):
    textkin.vectorize(sample_rows[:120], output=tmp_path / "monday")
    renamed = {**sample_rows[20], "id": "a copy"}
    tonight = [*sample_rows[10:50], {**sample_rows[50], "text": "changed 文本"}, *sample_rows[51:], renamed]
    run = textkin.vectorize(tonight, previous=tmp_path, output=tmp_path / "tuesday", master=master)
    assert (run.counts["tokenized"], run.counts["reused"]) == (25, 110)
    assert vectors_by_id(run) == vectors_by_id(textkin.vectorize(tonight))

    again = textkin.vectorize(tonight, previous=tmp_path, min_df=3, master=master)
    assert again.counts["tokenized"] == 0
    assert vectors_by_id(again) == vectors_by_id(textkin.vectorize(tonight, min_df=3))


def test_previous_tokens_are_not_reused_under_another_tokeniser(sample):
    first = textkin.vectorize(sample)
    assert textkin.vectorize(sample, previous=first, pretokenized=True).counts["reused"] == 0
