"""The default number of threads, BLAS's limit, and OpenMP after a fork."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from graphgait._core import threads

linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's fork or affinity")


@pytest.fixture
def cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    if threads.count() < 2:
        pytest.skip("needs two cores")
    return threads.count()


def test_the_default_is_at_most_omp_num_threads(cores, monkeypatch):
    for setting in ("1", " 1 ", "1,4"):
        monkeypatch.setenv("OMP_NUM_THREADS", setting)
        assert (threads.count(), threads.count(5)) == (1, 5)
    for setting in ("", "0", "-1", "many", "99999"):
        monkeypatch.setenv("OMP_NUM_THREADS", setting)
        assert threads.count() == cores


@linux
def test_the_default_follows_the_affinity(cores):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert threads.count() == 1
    finally:
        os.sched_setaffinity(0, allowed)
    assert threads.count() == cores


def test_work_aside_has_one_of_the_threads_until_it_ends():
    may_end = threading.Event()

    def serial():
        assert may_end.wait(10)
        return threads.count()

    def parallel():
        during = threads.count(), threads.each(lambda _: threads.count(), range(3))
        may_end.set()
        threads._aside.get().result()
        return *during, threads.count()

    with threads.using(4):
        assert threads.beside(serial, parallel) == (1, (3, [1, 1, 1], 4))
        with pytest.raises(ZeroDivisionError):
            threads.beside(lambda: 1 / 0, list)


@linux
def test_ctrl_c_reaches_items_that_have_begun(request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    both_began, stopped = threading.Barrier(2), []

    def work(item):
        try:
            both_began.wait()
            time.sleep(0.2)
            if item:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            for _ in range(1000):
                time.sleep(0.01)
        except KeyboardInterrupt:
            stopped.append(item)

    with threads.using(2), pytest.raises(KeyboardInterrupt):
        threads.each(work, range(2))
    assert sorted(stopped) == [0, 1]


def blas():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def servers():
    """Two threads that stay alive between calls, and BLAS on three threads."""
    if not blas():
        pytest.skip("threadpoolctl cannot control this BLAS")
    with ExitStack() as stack:
        with ThreadPoolExecutor(1) as setter:  # it ends, so that no thread owns the limit
            stack.push(on(setter, threadpool_limits, 3, "blas"))
        yield [stack.enter_context(ThreadPoolExecutor(1)) for _ in range(2)]


def on(server, work, *arguments):
    return server.submit(work, *arguments).result()


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_blas_is_limited_until_the_last_of_overlapping_calls_ends(servers, order):
    calls = [ExitStack(), ExitStack()]
    for server, call in zip(servers, calls, strict=True):
        on(server, call.enter_context, threads.using(2))
    for ending in order:
        assert on(servers[ending], blas) == {1}
        on(servers[ending], calls[ending].close)
    assert [on(server, blas) for server in servers] == [{3}, {3}]


def test_after_a_call_any_thread_can_limit_blas(servers):
    def inside(context, *arguments):
        with context(*arguments):
            return blas()

    assert on(servers[0], inside, threads.using, 2) == {1}
    assert on(servers[1], inside, threadpool_limits, 2, "blas") == {2}
    assert on(servers[1], inside, threads.using, 2) == {1}


def test_a_call_limits_blas_inside_the_callers_own_limit(servers):
    with threadpool_limits(2, "blas"):
        with threads.using(2):
            assert threads.each(lambda _: (blas(), threads.count()), "ab") == [({1}, 1)] * 2
        assert blas() == {2}


@linux
@pytest.mark.slow
def test_openmp_works_after_a_fork_whenever_graphgait_is_imported():
    """A child that takes itself for its parent waits forever, until the alarm ends it."""
    code = """
import multiprocessing, os, pathlib, signal, threading, torch
torch.set_num_threads(2)
def parallel():
    torch.ones(1 << 22).exp()
    return threading.current_thread() is threading.main_thread()
def child(has_proc):
    signal.alarm(40)
    from graphgait._core import threads
    if not has_proc:
        threads._STATUS = pathlib.Path("/no/such/file")
    threads.safe_after_fork(parallel)
def bare_fork(has_proc):
    if not os.fork():
        child(has_proc)
        os._exit(0)
    return os.wait()[1]
parallel()
assert bare_fork(has_proc=True) == 0
worker = multiprocessing.get_context("fork").Process(target=child, args=[False])
worker.start(), worker.join()
assert worker.exitcode == 0
from graphgait._core import threads
assert bare_fork(has_proc=False) == 0
assert threads.safe_after_fork(parallel), "the parent's work stays on its own thread"
"""
    subprocess.run([sys.executable, "-c", code], check=True)
