import pickle
import subprocess
import sys

import pytest

import textkin
from tests.clustering.planted import planted_texts

MODELS = [
    {},
    {"method": "spectral"},
    {"method": "spectral", "similarity": "mcs"},
    {"method": "spectral", "similarity": "euclidean"},
    {"method": "entropy"},
]
UNRELATED = ["zzyzx qwertyuiop", "the and of", "Съешь ещё этих мягких французских булок"]


@pytest.fixture(scope="module")
def halves(sample_rows):
    by_topic = sorted(sample_rows, key=lambda row: row["label"])
    return [row for number, row in enumerate(by_topic) if number % 4], by_topic[::4]


@pytest.mark.parametrize("options", MODELS, ids=str)
def test_new_documents_join_their_topics_cluster_or_none(halves, options):
    old, new = halves
    run = textkin.cluster(old, **options)
    cluster_of = dict(zip([row["label"] for row in old], run.assignments["cluster"].to_pylist(), strict=True))
    placed = textkin.load(run).predict([row["text"] for row in new] + UNRELATED).to_pydict()
    assert placed["cluster"] == [cluster_of[row["label"]] for row in new] + [-1] * 3
    assert min(placed["score"][:-3]) > 0
    assert placed["score"][-3:] == [0] * 3


@pytest.mark.parametrize("options", [MODELS[0], MODELS[2]], ids=str)
def test_the_command_on_each_engine_equals_the_loaded_model(halves, options, master):
    old, new = halves
    run, texts = textkin.cluster(old, **options), [row["text"] for row in new] + UNRELATED
    assert textkin.predict(texts, model=run, master=master).assignments == textkin.load(run).predict(texts)


def test_a_mixture_of_topics_scores_lower_than_either():
    texts, topics = planted_texts([40] * 2)
    first, second = (texts[list(topics).index(topic)] for topic in (0, 1))
    scores = (
        textkin.load(textkin.cluster(texts))
        .predict([first, second, f"{first} {second}"])["score"]
        .to_pylist()
    )
    assert scores[2] < min(scores[:2])


def test_one_known_word_among_many_unknown_ones_places_nothing(sample):
    text = "telescope " + planted_texts([1])[0][0]
    assert textkin.load(textkin.cluster(sample)).predict([text])["cluster"].to_pylist() == [-1]


def test_a_new_process_needs_only_the_run_and_no_scikit_learn(sample, tmp_path):
    script = (
        "import sys, textkin; textkin.cluster(sys.argv[1], method='spectral');"
        "print(textkin.load(sys.argv[2]).predict(['galaxies'])['cluster'][0], 'sklearn' in sys.modules)"
    )
    run = textkin.cluster(sample, output=tmp_path / "run")
    astronomy = next(row["cluster"] for row in run.clusters.to_pylist() if "telescope" in row["keywords"])
    done = subprocess.run(
        [sys.executable, "-c", script, sample, tmp_path / "run"], capture_output=True, text=True
    )
    assert done.stdout.split() == [str(astronomy), "False"]


def test_a_pickled_model_names_its_run_and_so_needs_one_that_lasts(sample, tmp_path):
    model, texts = textkin.load(textkin.cluster(sample, output=tmp_path)), ["The central bank cut rates."]
    assert pickle.loads(pickle.dumps(model)).predict(texts) == model.predict(texts)
    with pytest.raises(textkin.InputError, match="temporary folder"):
        pickle.dumps(textkin.load(textkin.cluster(sample)))
