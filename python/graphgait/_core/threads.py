"""How many threads a call uses, and how it shares the cores with other processes.

BLAS and OpenMP threads spin while they wait for each other. When another process wants the same
cores, each wait can cost a whole time slice, and a fit takes 30 times as long. So inside `using`,
BLAS runs on one thread, `each` spreads blocks of rows over threads that sleep when idle, and
OpenMP is made to sleep too. All of it is undone afterwards.
"""

import ctypes
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from pathlib import Path
from typing import Any

from graphgait import _native
from graphgait._core import checks

_current: ContextVar[int | None] = ContextVar("threads", default=None)
#: The work that `beside` has started. While it runs, it has one of the threads.
_aside: ContextVar[Future[Any] | None] = ContextVar("work aside", default=None)
#: Linux's record of this process, and its flag for "forked, and has started no other program".
_STATUS, _FORKED = Path("/proc/self/stat"), 0x40
_forked_since_import = False


def count(num_threads: Any = None) -> int:
    """The threads of a call: those it names, else those of `using`, else all available cores,
    but at most `OMP_NUM_THREADS`."""
    if num_threads is not None:
        return checks.count("num_threads", num_threads)
    total, aside = _current.get() or _native.available_threads(), _aside.get()
    return total if aside is None or aside.done() else max(total - 1, 1)


def _on_new_thread(work: Callable[[], object]) -> None:
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


class _SingleThreadedBlas:
    """Limits BLAS for calls that may overlap and end in any order.

    Some builds have a limit for each thread, which each call sets and restores. Others have one
    for the whole process, which the first call sets and the last restores. threadpoolctl lets only
    the thread that set that one change it, for as long as the thread lives. So it is set and
    restored on threads that end at once.
    """

    def __init__(self) -> None:
        self.lock, self.users = threading.Lock(), 0

    @contextmanager
    def limited(self) -> Iterator[None]:
        import scipy.linalg  # noqa: F401 - it has a BLAS of its own, which must be loaded by now
        from threadpoolctl import ThreadpoolController

        with self.lock:
            if not self.users:
                self.libraries = ThreadpoolController().select(user_api="blas")
                _on_new_thread(self._limit_process)
            self.users += 1
        try:
            with self.libraries.limit(limits=1):
                yield
        finally:
            with self.lock:
                self.users -= 1
                if not self.users:
                    _on_new_thread(self.process_limit.restore_original_limits)

    def _limit_process(self) -> None:
        self.process_limit = self.libraries.limit(limits=1)


_blas = _SingleThreadedBlas()


def _after_fork() -> None:
    global _forked_since_import
    _forked_since_import = True
    _blas.lock = threading.Lock()  # another thread may have held it


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@contextmanager
def using(num_threads: int | None, blas: bool = True) -> Iterator[None]:
    """Runs the block's kernel calls and `each` on this many threads, and BLAS on one.

    A block that calls no `blas` saves the milliseconds that it takes to find and limit it.
    """
    with (
        _current.set(count(num_threads)),
        _aside.set(None),
        _blas.limited() if blas else nullcontext(),
    ):
        yield


def each[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The result of `work` for each item, in order. Calls inside `work` get one thread."""
    items, workers = list(items), count()
    if min(workers, len(items)) <= 1:
        return list(map(work, items))

    busy, lock = set[int](), threading.Lock()

    def alone(item: Item) -> Result:
        busy.add(threading.get_ident())
        try:
            with using(1):
                return work(item)
        finally:
            with lock:
                busy.discard(threading.get_ident())

    context = copy_context()
    with using(workers), ThreadPoolExecutor(workers) as pool:
        try:
            return list(pool.map(lambda item: context.copy().run(alone, item), items))
        except KeyboardInterrupt:
            with lock:
                for thread in list(busy):
                    _interrupt(thread)
            raise


def _interrupt(thread: int) -> None:
    """Passes Ctrl-C on to another thread, since it reaches only the main one."""
    stop = ctypes.py_object(KeyboardInterrupt)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), stop)


def beside[First, Second](
    serial: Callable[[], First], parallel: Callable[[], Second]
) -> tuple[First, Second]:
    """Both results. `serial` takes one thread, which joins `parallel` once it is free."""
    if count() == 1:
        return serial(), parallel()
    pool = ThreadPoolExecutor(1)
    try:
        aside = pool.submit(copy_context().run, using(1)(serial))
        with _aside.set(aside):
            second = parallel()
        return aside.result(), second
    finally:
        pool.shutdown(wait=False)  # so that Ctrl-C need not wait for it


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


def _is_forked() -> bool:
    """No hook sees a fork that came before graphgait's import. multiprocessing knows of those
    that it made, and Linux of all, though not in a sandbox such as gVisor."""
    import multiprocessing

    is_worker = multiprocessing.parent_process() is not None
    start_method = multiprocessing.get_start_method(allow_none=True)
    if _forked_since_import or (is_worker and start_method == "fork"):
        return True
    if not _STATUS.exists():
        return False
    flags = int(_STATUS.read_bytes().rpartition(b")")[2].split()[6])
    return bool(flags & _FORKED)


def safe_after_fork[Result](work: Callable[[], Result]) -> Result:
    """The result of `work`, which may use OpenMP.

    A forked process inherits its thread's team but not the team's threads, and would wait for
    them forever. There, `work` runs on a new thread, which starts a team of its own.
    """
    if not _is_forked():
        return work()
    with ThreadPoolExecutor(1) as pool:
        worker = pool.submit(threading.get_ident).result()
        outcome = pool.submit(copy_context().run, work)
        try:
            return outcome.result()
        finally:
            if not outcome.done():
                _interrupt(worker)
