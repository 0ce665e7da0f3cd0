import numpy as np
import pytest
from scipy import sparse

import textkin
from textkin.clustering.profiles import cohesion, typical_documents


def keywords_of(texts, count):
    return textkin.cluster(texts, clusters=count).clusters["keywords"].to_pylist()


@pytest.mark.parametrize(
    ("label", "template", "unwanted"),
    [
        (
            "en/football",
            "{}\n-- \nGordon Tweed, Pittsburgh. Skepticism is the chastity of the intellect.",
            {"gordon", "tweed", "pittsburgh", "skepticism", "chastity", "intellect"},
        ),
        ("en/banking", "&nbsp&nbsp{} &amp;nbsp; &quot;\0\0 Reuter", {"nbsp", "amp", "quot", "reuter"}),
        (
            "zh/铁路",
            "本报讯（记者 王小明）{}【图库】本文不构成投资建议，据此操作风险自担。",
            {"本报讯", "本报", "记者", "王小明", "图库", "投资", "操作", "风险"},
        ),
        (
            "fr/cuisine",
            "{} Abonnez-vous à notre lettre hebdomadaire gratuite.",
            {"abonnez", "lettre", "hebdomadaire", "gratuite"},
        ),
    ],
    ids=["signature", "entities", "byline and disclaimer", "footer"],
)
def test_boilerplate_in_every_text_of_one_topic_is_no_keyword(sample_rows, label, template, unwanted):
    plain = keywords_of([row["text"] for row in sample_rows], 9)
    found = keywords_of(
        [template.format(row["text"]) if row["label"] == label else row["text"] for row in sample_rows], 9
    )
    assert not unwanted & {word for words in found for word in words}
    assert all(len(set(before) & set(after)) >= 7 for before, after in zip(plain, found, strict=True))


def test_keywords_are_words_and_not_stems(sample_rows):
    words = {word for words in keywords_of([row["text"] for row in sample_rows], 9) for word in words}
    assert {"réalisateur", "électeurs", "galaxy", "inflation"} <= words


def test_a_word_of_every_cluster_ranks_below_each_ones_own(sample_rows):
    texts = [
        row["text"].replace(" the ", " the widget ") for row in sample_rows if row["label"].startswith("en")
    ]
    assert all("widget" not in words[:5] for words in keywords_of(texts, 3))


def test_cohesion_is_the_share_of_similarity_that_stays_inside():
    graph = sparse.csr_array([[0, 0.3, 0.1], [0.3, 0, 0.3], [0.1, 0.3, 0]])
    members = sparse.csr_array([[0.9, 0.5, 0], [0, 0, 1]])
    np.testing.assert_allclose(cohesion(graph, members), [0.6, 0])


def test_typical_documents_are_central_and_not_near_duplicates():
    graph = np.zeros((8, 8))
    graph[:7, 7] = graph[:5, 6] = graph[:3, 5] = 0.2
    graph[6, 7] = 0.95
    assert typical_documents(sparse.csr_array(graph), sparse.csr_array(np.ones((1, 8)))) == [[7, 5, 0, 1, 2]]
