from collections import Counter
from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest

from textkin.engine.local import LocalEngine
from textkin.engine.spark import SparkEngine
from textkin.engine.sums import sum_arrays, sum_by_key
from textkin.errors import InputError


@pytest.fixture
def engine(master):
    with closing(SparkEngine(master, "test") if master else LocalEngine()) as engine:
        yield engine


def test_steps_keep_order_and_see_shared_values(engine):
    shared = engine.broadcast(10)
    numbers = (
        engine.distribute(range(5)).flat_map(lambda n: [n] * n).map(lambda n: n * shared.value).persist()
    )
    expected = [10 * n for n in range(5) for _ in range(n)]
    assert list(numbers.stream()) == expected
    keys, values = zip(*numbers.union(engine.distribute([7])).numbered().collect(), strict=True)
    assert (list(keys), list(values)) == (sorted(set(keys)), [*expected, 7])


@pytest.mark.parametrize("key", [str, int])
def test_sums_equal_a_counter(engine, key):
    batches = np.random.default_rng(0).integers(0, 40, (7, 50))
    tables = [pa.table({"key": list(map(key, batch)), "count": np.ones(50, int)}) for batch in batches]
    summed = pa.concat_tables(sum_by_key(engine.distribute(tables), ["key"], 3).collect()).to_pylist()
    assert sorted((row["key"], row["count"]) for row in summed) == sorted(
        Counter(map(key, batches.ravel())).items()
    )
    assert sum_arrays(engine.distribute(list(batches))).tolist() == batches.sum(axis=0).tolist()


def test_an_input_error_in_a_task_arrives_as_itself(engine):
    def fail(batch):
        raise InputError("Row 3 is wrong; repair it.")

    with pytest.raises(InputError, match=r"^Row 3 is wrong; repair it\.$"):
        engine.distribute([1]).map(fail).collect()


def test_spark_spreads_batches_that_lie_in_one_partition(spark_master):
    with closing(SparkEngine(spark_master, "test")) as engine:
        batches = engine.distribute([6]).flat_map(range).balanced([(0, 1)] * 6)
        assert sorted(batches.map_partitions(lambda part: [sorted(part)]).collect()) == [[0, 2, 4], [1, 3, 5]]
