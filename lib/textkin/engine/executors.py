"""What a cluster's executors have: packages, memory and cores."""

from collections.abc import Callable, Iterable, Mapping

from textkin.errors import InputError
from textkin.options import parse_size

type Versions = dict[str, str]

# What a task imports. Each must be the driver's version, or results could depend on where a task ran.
_TASK_PACKAGES = (
    *("textkin", "numpy", "scipy", "pyarrow", "numba", "xxhash"),
    *("ahocorasick-rs", "jieba", "opencc", "pystemmer", "rjieba", "selectolax", "stop-words"),
)
# Spark's own default for the partitions of a shuffle. More workers than this count only once they run.
_MOST_EXPECTED_WORKERS = 200


def check_packages(run_in_tasks: Callable[[Callable[[], Versions]], Iterable[Versions]], remedy: str) -> None:
    """Names what the executors lack, before any real work starts."""
    packages = _TASK_PACKAGES

    # Nested, so that it travels as code and runs where textkin is missing.
    def versions() -> dict[str, str]:
        from importlib.metadata import distributions

        return {name: next((d.version for d in distributions(name=name)), "none") for name in packages}

    wanted = versions()
    for found in run_in_tasks(versions):
        if wrong := [
            f"{name} {wanted[name]} (they have {found[name]})"
            for name in packages
            if found[name] != wanted[name]
        ]:
            raise InputError(f"The executors need {', '.join(wrong)}; {remedy}.")


def task_memory(conf: Mapping[str, str], workers: int) -> int:
    is_local = is_local_master(conf.get("spark.master", ""))
    memory = conf.get("spark.driver.memory" if is_local else "spark.executor.memory") or "1g"
    tasks = workers if is_local else int(conf.get("spark.executor.cores") or 1)
    return parse_size(memory + "m" if memory.isdigit() else memory) // tasks


def expected_workers(conf: Mapping[str, str]) -> int:
    """Under dynamic allocation executors come only when tasks wait, so those that may come are counted."""
    is_dynamic = conf.get("spark.dynamicAllocation.enabled", "").lower() == "true"
    if not is_dynamic or "spark.default.parallelism" in conf or is_local_master(conf.get("spark.master", "")):
        return 1
    executors = int(conf.get("spark.dynamicAllocation.maxExecutors") or _MOST_EXPECTED_WORKERS)
    tasks = int(conf.get("spark.executor.cores") or 1) // int(conf.get("spark.task.cpus") or 1)
    return min(executors * tasks, _MOST_EXPECTED_WORKERS)


def is_local_master(master: str) -> bool:
    return master == "local" or master.startswith("local[")
