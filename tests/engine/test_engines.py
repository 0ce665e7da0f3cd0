import signal
import threading
import time
import uuid
from collections import Counter
from contextlib import closing
from functools import partial

import numpy as np
import pyarrow as pa
import pytest

from textkin.engine.executors import expected_workers
from textkin.engine.spark import SparkEngine
from textkin.engine.spark_session import interruptible
from textkin.engine.sums import sum_arrays, sum_by_key
from textkin.errors import DamageError, InputError, TextkinError


def test_steps_keep_order_and_see_broadcast_values(engine):
    factor = engine.broadcast(10)
    numbers = (
        engine.distribute(range(5)).flat_map(lambda n: [n] * n).map(lambda n: n * factor.value).persist()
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


@pytest.mark.parametrize("kind", [TextkinError, InputError, DamageError])
def test_an_error_in_a_task_arrives_as_itself(engine, kind):
    def fail(batch):
        raise kind("Row 3 is wrong; repair it.") from InputError("An earlier error.")

    with pytest.raises(TextkinError, match=r"^Row 3 is wrong; repair it\.$") as raised:
        engine.distribute([1]).map(fail).collect()
    assert raised.type is kind


def test_what_is_persisted_is_computed_once_and_keeps_its_keys(engine):
    first = engine.distribute(range(4)).map(lambda _: uuid.uuid4()).persist()
    second = first.numbered().persist()
    joined = engine.distribute([0]).union(first.numbered()).collect()
    assert joined[1:] == second.collect() == first.numbered().collect()
    first.release()
    assert second.collect() == joined[1:]


def test_large_values_arrive_whole_and_in_order(engine, monkeypatch):
    for name, value in {"_UPLOAD_BYTES": 2**20, "_FETCH_BYTES": 1, "_SCANS_OF_A_CACHE": 2}.items():
        monkeypatch.setattr(f"textkin.engine.connect.{name}", value)
    batches = list(np.random.default_rng(0).random((5, 50_000)))
    offset = engine.broadcast(batches[0])
    found = engine.upload(iter(batches)).map(lambda batch: batch - offset.value).stream()
    assert np.array_equal(list(found), np.array(batches) - batches[0])


def test_an_empty_dataset_gives_nothing(engine):
    empty = engine.distribute([]).map_partitions(lambda batches: [(0, next(batches))])
    assert empty.collect() == list(empty.shuffle(3).stream()) == []


def test_groups_come_out_of_a_shuffle_in_order(engine):
    pairs = engine.distribute(range(9)).union(engine.upload(range(9, 12))).map(lambda n: (n * 2 % 6, n))
    groups = pairs.shuffle(6).map(sorted).persist()
    expected = [[0, 3, 6, 9], [1, 4, 7, 10], [2, 5, 8, 11]]
    assert groups.collect() == list(groups.stream()) == expected
    numbered = groups.numbered().collect()
    assert numbered == sorted(groups.numbered().stream())
    assert [group for _, group in numbered] == expected


@pytest.mark.parametrize(
    ("settings", "workers"),
    [
        ({"dynamicAllocation.enabled": "false"}, 1),
        ({}, 200),
        ({"dynamicAllocation.maxExecutors": "10", "executor.cores": "4", "task.cpus": "2"}, 20),
        ({"default.parallelism": "8"}, 1),
    ],
)
def test_executors_that_may_come_are_counted(settings, workers):
    settings = {"dynamicAllocation.enabled": "true"} | settings
    conf = {f"spark.{key}": value for key, value in settings.items()}
    assert expected_workers(conf) == workers


@pytest.mark.parametrize("is_action", [True, False])
def test_an_interrupted_spark_call_is_a_keyboard_interrupt(spark_master, is_action):
    with closing(SparkEngine(spark_master, "test")) as engine:
        slow = engine.distribute([60]).map(time.sleep)
        call = slow.collect if is_action else partial(engine._context._jvm.Thread.sleep, 10_000)
        before = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
        ctrl_c = threading.Timer(1, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
        ctrl_c.start()
        try:
            with pytest.raises(KeyboardInterrupt):
                call()
        finally:
            ctrl_c.cancel()
            signal.signal(signal.SIGINT, before)


def test_an_error_raised_while_handling_ctrl_c_is_the_interrupt():
    def interrupted_call():
        try:
            raise KeyboardInterrupt
        finally:
            raise ConnectionRefusedError

    with pytest.raises(KeyboardInterrupt), interruptible():
        interrupted_call()
    with pytest.raises(ConnectionRefusedError), interruptible():
        raise ConnectionRefusedError
