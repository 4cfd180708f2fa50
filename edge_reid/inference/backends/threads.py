"""How many threads one run of a network gets on a CPU, and how many runs may go side by side."""

import time
from threading import get_ident

from edge_reid.core.model_info import ModelInfo
from edge_reid.core.parallel import MOST_WORKERS, usable_cores

# About a millisecond with VNNI, which is what waking a second thread costs in CPU time.
_ONE_THREAD_MACS = 250_000_000
# Enough calls in a row that a pool's workers, which take turns, are not taken for one caller.
_STREAK = 32
# A caller is in a hurry when it does no more than this between calls.
_BACK_TO_BACK_S = 0.001


class ThreadChoice:
    """Cores do better on a frame each than on one frame together, so a run gets all only when its caller is alone.

    A float model always gets all, one run at a time, since runs side by side would each need its memory.
    """

    def __init__(self, info: ModelInfo, device: str, threads: int | None) -> None:
        self._cores = threads or usable_cores()
        self._may_share = device == "cpu" and info.precision == "int8"
        macs = sum(part["macs"] for part in info.costs.values())
        self._is_small = 0 < macs < _ONE_THREAD_MACS  # a user's detector has no count

        self.lanes = min(self._cores, MOST_WORKERS) if self._may_share else 1
        self.at_first = 1 if self._may_share and self._is_small else self._cores
        self._streak = 0 if self._is_small else _STREAK
        self._last_caller: int | None = None
        self._last_end_s = 0.0

    def start_run(self) -> int:
        """The number of threads for a run that starts now. For a small model the caller must be in a hurry, too."""
        caller = get_ident()
        is_alone = self._last_caller in (None, caller)
        is_hurried = time.perf_counter() - self._last_end_s < _BACK_TO_BACK_S
        wants_all = is_alone and (is_hurried or not self._is_small)
        self._streak = self._streak + 1 if wants_all else 0
        self._last_caller = caller
        return 1 if self._may_share and self._streak < _STREAK else self._cores

    def end_run(self) -> None:
        self._last_end_s = time.perf_counter()
