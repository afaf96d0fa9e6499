"""How many threads a call uses, and how it shares the cores with other processes.

BLAS and OpenMP threads spin while they wait for each other. When another process wants the same
cores, each wait can cost a whole time slice, and a fit takes 30 times as long. So inside `using`,
BLAS runs on one thread, `each` spreads blocks of rows over threads that sleep when idle, and
OpenMP is made to sleep too. All of it is undone afterwards.
"""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from pathlib import Path
from typing import Any, TypeVar

from graphgait import _native
from graphgait._core import checks

Item = TypeVar("Item")
Result = TypeVar("Result")

_current: ContextVar[int | None] = ContextVar("threads", default=None)
#: Linux's flag for a process that was forked and has not started another program.
_FORKED = 0x40


def count(num_threads: Any = None) -> int:
    """The threads of a call: those it names, else those of `using`, else all available cores."""
    if num_threads is not None:
        return checks.count("num_threads", num_threads)
    return _current.get() or _native.available_threads()


class _SingleThreadedBlas:
    """BLAS has one setting for the whole process, so the last call to leave restores it."""

    def __init__(self) -> None:
        self.lock, self.users = threading.Lock(), 0

    def __enter__(self) -> None:
        from threadpoolctl import threadpool_limits

        with self.lock:
            if not self.users:
                self.limits = threadpool_limits(1, "blas")
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.limits.restore_original_limits()


_blas = _SingleThreadedBlas()
if hasattr(os, "register_at_fork"):  # another thread may hold the lock during a fork
    os.register_at_fork(after_in_child=lambda: setattr(_blas, "lock", threading.Lock()))


@contextmanager
def using(num_threads: int | None) -> Iterator[None]:
    """Runs the block's kernel calls and `each` on this many threads, and BLAS on one."""
    token = _current.set(count(num_threads))
    try:
        with _blas:
            yield
    finally:
        _current.reset(token)


def each(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The result of `work` for each item, in order. Calls inside `work` get one thread."""
    items = list(items)
    if min(count(), len(items)) <= 1:
        return list(map(work, items))
    context = copy_context()
    context.run(_current.set, 1)
    with ThreadPoolExecutor(count()) as pool:
        return list(pool.map(lambda item: context.copy().run(work, item), items))


@contextmanager
def sleeping_openmp() -> Iterator[None]:
    """Makes the loaded OpenMP runtimes' threads sleep when they wait.

    The variable that is meant for this, `OMP_WAIT_POLICY`, is read only as a runtime loads.
    """
    from threadpoolctl import ThreadpoolController

    with ExitStack() as stack:
        for runtime in ThreadpoolController().select(user_api="openmp").lib_controllers:
            library = runtime.dynlib
            if hasattr(library, "kmp_set_blocktime"):  # LLVM's and Intel's
                stack.callback(library.kmp_set_blocktime, library.kmp_get_blocktime())
                library.kmp_set_blocktime(0)
            elif hasattr(library, "GOMP_parallel"):
                stack.enter_context(_idle_team(library))
        yield


@contextmanager
def _idle_team(library: Any) -> Iterator[None]:
    """GNU's runtime stops spinning while it has more threads than there are cores. A team lives
    as long as the thread that started it, so a thread starts an idle one and waits."""
    started, finished = threading.Event(), threading.Event()

    def hold() -> None:
        try:
            harmless = ctypes.cast(library.omp_get_thread_num, ctypes.c_void_p)
            library.GOMP_parallel(harmless, None, library.omp_get_num_procs() + 1, 0)
        finally:
            started.set()
        finished.wait()

    holder = threading.Thread(target=hold, daemon=True)
    holder.start()
    try:
        started.wait()
        yield
    finally:
        finished.set()
        holder.join()


def safe_after_fork(work: Callable[[], Result]) -> Result:
    """The result of `work`, which may use OpenMP.

    A forked process inherits its thread's team but not the team's threads, and would wait for
    them forever. There, `work` runs on a new thread, which starts a team of its own.
    """
    status = Path("/proc/self/stat")
    if not (status.exists() and int(status.read_bytes().rpartition(b")")[2].split()[6]) & _FORKED):
        return work()
    with ThreadPoolExecutor(1) as pool:
        worker = ctypes.c_ulong(pool.submit(threading.get_ident).result())
        outcome = pool.submit(copy_context().run, work)
        try:
            return outcome.result()
        finally:
            if not outcome.done():  # Ctrl-C reaches only the main thread
                stop = ctypes.py_object(KeyboardInterrupt)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(worker, stop)
