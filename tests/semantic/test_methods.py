"""The parts of `--semantic` that need no model."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from textkin.arrays import softmax
from textkin.classifiers.examples import Examples
from textkin.classifiers.meaning import Logistic
from textkin.classifiers.self_training import guess_labels
from textkin.clustering.algebra import unit_rows, unit_sparse_rows
from textkin.clustering.hybrid.discriminant import Components
from textkin.reporting import progress
from textkin.semantic.mixing import Mix
from textkin.semantic.passages import PASSAGE_BYTES, passages_of
from textkin.text.tokenizer import Tokenizer
from textkin.vectors.joining import join


def passage(text):
    return passages_of(pa.array([text]), Tokenizer())[0].as_py()


def blobs(labels, noise, seed=0, width=24):
    random = np.random.default_rng(seed)
    centres = random.standard_normal((labels.max() + 1, width))
    points = centres[labels] + noise * random.standard_normal((len(labels), width))
    return unit_rows(points).astype(np.float32), unit_rows(centres).astype(np.float32)


def terms_of(labels, seed):
    """Each text has six of its topic's forty terms."""
    columns = 40 * labels[:, None] + np.random.default_rng(seed).integers(40, size=(len(labels), 6))
    cells = np.ones(columns.size, np.float32), (np.repeat(np.arange(len(labels)), 6), columns.ravel())
    return unit_sparse_rows(sparse.csr_array(cells))


@given(st.text("ab é。. \n汉😀", max_size=300), st.integers(1, 20))
def test_a_passage_is_short_and_made_of_the_texts_own_words(text, repeats):
    found = passage(text * repeats)
    assert len(found.encode()) <= PASSAGE_BYTES + 3
    assert all(word in text * repeats for word in found.split())
    assert bool(found) == any(map(str.isalpha, text))


def test_a_short_text_is_read_whole_without_its_markup():
    assert passage("<p>Where is  my <b>card</b>? See https://example.org/a</p>") == "Where is my card? See"


@pytest.mark.parametrize("parts", [["one ", "two ", "three ", "four "], ["一", "二", "三", "四"]])
def test_every_quarter_of_a_long_text_is_read(parts):
    found = passage("".join(part * (6000 // len(part.encode())) for part in parts))
    assert all(part in found for part in parts)


@given(st.floats(0, 1), st.integers(0, 100))
def test_a_joined_product_is_the_weighted_mean_of_the_two_cosines(weight, seed):
    labels = np.arange(12) % 3
    vectors, (embeddings, _) = terms_of(labels, seed), blobs(labels, 1, seed)
    joined = join(vectors, embeddings, weight)
    expected = (1 - weight) * (vectors @ vectors.T).toarray() + weight * embeddings @ embeddings.T
    assert (joined @ joined.T).toarray() == pytest.approx(expected, abs=1e-5)


def test_the_view_that_has_the_topics_gets_the_larger_share():
    labels, shuffled = np.arange(1500) % 12, np.random.default_rng(0).integers(12, size=1500)
    vectors, (embeddings, _) = terms_of(labels, 0), blobs(labels, 0.5)
    noise = unit_rows(np.random.default_rng(1).standard_normal(embeddings.shape, np.float32))
    unrelated = sparse.random_array((1500, 3000), density=0.003, rng=0, dtype=np.float32, format="csr")
    assert Mix.fit(unit_sparse_rows(unrelated), embeddings, [], False).share >= 0.75
    assert Mix.fit(vectors, noise, [], False).share <= 0.4
    assert Mix.fit(terms_of(shuffled, 0), embeddings, [], is_multilingual=True).share >= 0.75


def test_discriminant_analysis_sees_past_a_direction_that_every_cluster_varies_in():
    random, labels = np.random.default_rng(0), np.arange(400) % 2
    tone = 3 * random.standard_normal(400)
    points = np.column_stack([tone + 2 * labels, tone - 2 * labels]) + 0.2 * random.standard_normal((400, 2))
    components = Components.of(np.pad(points, ((0, 0), (0, 30))).astype(np.float32))
    weights, bias = components.linear_model(labels, 2)
    assert np.array_equal(components.held_out_log_odds(labels, 2).argmax(axis=1), labels)
    assert np.array_equal((points @ weights[:2] + bias).argmax(axis=1), labels)


def test_logistic_regression_agrees_with_scikit_learn():
    labels = np.arange(300) % 5
    embeddings, _ = blobs(labels, 2)
    joined = join(terms_of(labels, 0), embeddings, 0.5)
    model = Logistic(np.zeros((5, 24), np.float32), cost=1).fit(Examples(joined, labels, 5, 24, 0.5))
    expected = LogisticRegression().fit(embeddings, labels).predict_proba(embeddings)
    assert softmax(model.scores(joined)) == pytest.approx(expected, abs=0.02)


def test_guesses_beat_the_nearest_name():
    labels = np.repeat(np.arange(5), [300, 150, 100, 50, 50])
    embeddings, centres = blobs(labels, 0.9, width=48)
    names = unit_rows(centres + 0.4 * np.random.default_rng(1).standard_normal(centres.shape, np.float32))
    guessed = guess_labels(embeddings, np.full(len(labels), -1), names).labels
    assert np.mean(guessed == labels) > np.mean((embeddings @ names.T).argmax(axis=1) == labels) + 0.05


def test_progress_gives_the_time_left_of_the_running_step(monkeypatch, caplog):
    clock = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(progress, "_log", progress.logging.getLogger("progress"))
    with caplog.at_level("INFO"), progress.show_progress("embeddings", quiet=False) as report:
        for clock[0], done, total in [(10, 2, 2), (40, 25, 100), (70, 50, 100)]:
            report(done, total)
    assert caplog.messages[:2] == ["embeddings: 25%, about 2 min left", "embeddings: 50%, about 60 s left"]
