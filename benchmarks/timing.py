"""CPU time, as ratios within one run."""

import gc
import statistics
import time
from collections.abc import Callable


def seconds(work: Callable[[], object]) -> float:
    gc.collect()
    start = time.process_time()
    work()
    return time.process_time() - start


def ratio(work: Callable[[], object], base: Callable[[], object], rounds: int = 9) -> float:
    """Return the median ratio of neighbouring timings, as a machine's speed drifts."""
    return statistics.median(seconds(work) / seconds(base) for _ in range(rounds))


def mean_ratio(work: Callable[[], object], base: Callable[[], object]) -> float:
    """Return the cost of a work that is too slow to repeat."""
    return seconds(work) / statistics.mean(seconds(base) for _ in range(20))
