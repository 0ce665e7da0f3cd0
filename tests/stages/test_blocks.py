from contextlib import closing

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.similarity.references import listed
from tests.similarity.test_top_k import texts
from textkin.engine.local import LocalEngine
from textkin.similarity.index import Index
from textkin.similarity.measures import Cosine, Minkowski
from textkin.stages.blocks import BlockSearch, FeatureBatch, gather


def scattered(engine, features, ordinals, batches, seed=0):
    parts = np.array_split(np.random.default_rng(seed).permutation(ordinals), batches)
    return engine.distribute([FeatureBatch(part, features[part]) for part in parts])


def rows_with_ties(count, seed):
    rows = texts(count, width=20, length=3, seed=seed)
    rows.data = np.ceil(rows.data)
    return rows[np.minimum(np.random.default_rng(seed).permutation(count), count * 3 // 4)]


@given(
    measure=st.sampled_from([Cosine(), Minkowski(1), Minkowski(2)]),
    k=st.sampled_from([1, 4, 500]),
    block_size=st.sampled_from([None, 1, 17, 70]),
    batches=st.sampled_from([1, 7, 150]),
    memory=st.sampled_from([None, 15_000]),
    limit=st.sampled_from([None, 1.0]),
    seed=st.integers(0, 99),
)
def test_blocks_and_batches_change_nothing(measure, k, block_size, batches, memory, limit, seed):
    def within_limit(graph):
        sign = -1 if measure.is_distance else 1
        return [[pair for pair in row if not limit or sign * (pair[1] - limit) >= 0] for row in listed(graph)]

    rows, queries = rows_with_ties(100, seed), rows_with_ties(30, seed + 1)
    index = Index(rows, measure, k)
    with closing(LocalEngine()) as engine:
        engine.task_memory = memory or engine.task_memory
        corpus = scattered(engine, rows, np.arange(100), batches, seed)
        search = BlockSearch(engine, corpus, 100, measure, k, limit, block_size)
        assert listed(search.within()) == within_limit(index.neighbors())
        found = search.query(scattered(engine, queries, np.arange(30), 3), 30)
        assert listed(found) == within_limit(index.query(queries))


def test_a_subset_keeps_its_ordinals():
    rows, chosen = np.random.default_rng(0).normal(size=(90, 8)).astype(np.float32), np.arange(1, 90, 3)
    with closing(LocalEngine()) as engine:
        corpus = scattered(engine, rows, chosen, 4)
        graph = BlockSearch(engine, corpus, 90, Cosine(), 3, block_size=11).within().toarray()
        assert np.array_equal(gather(engine, corpus, np.ones(90, bool)).features, rows[chosen])
    assert np.array_equal(graph[chosen][:, chosen], Index(rows[chosen], Cosine(), 3).neighbors().toarray())
    assert np.count_nonzero(graph) == 90


def test_one_block_at_a_time_is_broadcast_and_none_is_left(monkeypatch):
    live, sizes = [], []

    class Watched:
        def __init__(self, value):
            assert not live
            self.value = value
            live.append(self)
            sizes.extend([len(value.members)] if hasattr(value, "members") else [])

        def close(self):
            live.remove(self)

    with closing(LocalEngine()) as engine:
        monkeypatch.setattr(engine, "broadcast", Watched)
        rows = np.random.default_rng(0).random((200, 4), np.float32)
        BlockSearch(engine, scattered(engine, rows, np.arange(200), 5), 200, Cosine(), 3, None, 50).within()
    assert (live, sizes) == ([], [50, 50, 50])
