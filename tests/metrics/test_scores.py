from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from textkin.metrics.summaries import cover_metrics, label_metrics, partition_metrics

PAIRS = st.lists(st.tuples(st.sampled_from("abcd"), st.integers(0, 3)), min_size=1, max_size=30)
SETS = st.lists(st.sets(st.sampled_from("uvwxyz"), min_size=1), min_size=1, max_size=4)


@given(PAIRS)
def test_partition_scores_equal_scikit_learn_and_brute_force(pairs):
    true, clusters = map(list, zip(*pairs, strict=True))
    scores = partition_metrics(Counter(pairs))
    assert scores["nmi"] == pytest.approx(metrics.normalized_mutual_info_score(true, clusters), abs=1e-9)
    assert scores["ari"] == pytest.approx(metrics.adjusted_rand_score(true, clusters))
    best = max(sum(names[cluster] == label for label, cluster in pairs) for names in permutations("abcd"))
    assert scores["accuracy"] == pytest.approx(best / len(pairs))


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(PAIRS)
def test_label_scores_equal_scikit_learn(pairs):
    true, predicted = [label for label, _ in pairs], ["abce"[number] for _, number in pairs]
    scores = label_metrics(Counter(zip(true, predicted, strict=True)))
    expected = metrics.precision_recall_fscore_support(true, predicted, average=None, zero_division=0)
    found = [[row[name] for row in scores["classes"]] for name in ("precision", "recall", "f", "size")]
    np.testing.assert_allclose(found, expected)
    assert scores["macro_f"] == pytest.approx(metrics.f1_score(true, predicted, average="macro"))
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(true, predicted))
    assert scores["confusion"]["counts"] == metrics.confusion_matrix(true, predicted).tolist()


@given(SETS, SETS)
def test_cover_scores_equal_plain_sets(groups, clusters):
    def best(members, others):
        return max(2 * len(members & other) / (len(members) + len(other)) for other in others)

    shared = {(n, m): len(a & b) for n, a in enumerate(groups) for m, b in enumerate(clusters) if a & b}
    scores = cover_metrics(shared, dict(enumerate(map(len, groups))), dict(enumerate(map(len, clusters))))
    assert scores["f"] == pytest.approx(np.mean([best(group, clusters) for group in groups]))
    reverse = np.average([best(cluster, groups) for cluster in clusters], weights=list(map(len, clusters)))
    assert scores["reverse_f"] == pytest.approx(reverse)
