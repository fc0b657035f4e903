"""Simulated time, for code that sleeps and starts threads.

One thread runs at a time, until it waits. When all wait, the clock jumps to the next deadline.
So a test takes the same course on every run, and an hour passes in milliseconds.
"""

import concurrent.futures
import math
import queue
import sys
import threading
import time
from collections import deque
from types import SimpleNamespace

_TICK = 0.001
"""The shortest sleep: real time, too, passes while a loop polls."""
_MOST_WAITS = 50_000


class Killed(BaseException):
    """Unwinds the threads of a process that has died. No request of theirs gets through."""


class Task:
    """A thread, and what it waits for."""

    def __init__(self, process):
        self.process = process
        self.ready, self.due = bool, -math.inf
        self.done = False
        self.value = self.error = None
        self.may_run = threading.Lock()
        self.may_run.acquire()

    def result(self):
        assert self.done, "it still runs"
        error, self.error = self.error, None
        if error:
            raise error
        return self.value


class Clock:
    def __init__(self):
        self.now = 1_800_000_000.0
        self._test = self._current = Task(SimpleNamespace(dead=False))
        self._waiting, self._spawned = [], []
        self._waits = 0

    def run(self, seconds=0.0):
        """For the test: let that time pass, and all other threads come to rest."""
        self._waits = 0
        self._switch(bool, self.now + seconds)

    def wait(self, ready, seconds=None):
        """Until `ready()`, or for that long."""
        self._waits += 1
        assert self._waits < _MOST_WAITS, "a busy loop"
        if not ready():
            self._switch(ready, math.inf if seconds is None else self.now + max(seconds, _TICK))
        return ready()

    def sleep(self, seconds):
        self.wait(bool, seconds)

    def spawn(self, function, process=None):
        task = Task(process or self._current.process)

        def run():
            task.may_run.acquire()
            try:
                task.value = None if task.process.dead else function()
            except Killed:
                pass
            except BaseException as error:
                task.error = None if task.process.dead else error
            task.done = True
            self._next().may_run.release()

        self._waiting.append(task)
        self._spawned.append(task)
        threading.Thread(target=run, daemon=True).start()
        return task

    def close(self):
        """End all threads, and raise any error of theirs that the test has not looked at."""
        for task in self._spawned:
            task.process.dead = True
        self._test.process = SimpleNamespace(dead=False)
        self.run()
        for task in self._spawned:
            task.result()

    def _switch(self, ready, due):
        task = self._current
        if not task.process.dead:
            task.ready, task.due = ready, due
            self._waiting.append(task)
            if (following := self._next()) is not task:
                following.may_run.release()
                task.may_run.acquire()
        if task.process.dead:
            raise Killed

    def _next(self):
        """The test's own thread comes last."""
        while True:
            able = [t for t in self._waiting if t.due <= self.now or t.process.dead or t.ready()]
            if able:
                break
            if (due := min(task.due for task in self._waiting)) == math.inf:
                self._test.process = SimpleNamespace(dead=True)  # It would wait for ever.
            else:
                self.now = due
        self._current = next((task for task in able if task is not self._test), self._test)
        self._waiting.remove(self._current)
        return self._current

    def install(self, monkeypatch):
        """In each of our modules that is loaded, and in the leader election that we use."""
        stand_ins = {
            "time": (time, _like(time, time=self._read, monotonic=self._read, sleep=self.sleep)),
            "queue": (queue, _like(queue, SimpleQueue=lambda: _Queue(self))),
            "ThreadPoolExecutor": (concurrent.futures.ThreadPoolExecutor, _InOrder),
            "threading": (
                threading,
                _like(
                    threading,
                    Thread=type("Thread", (_Thread,), {"clock": self}),
                    Event=lambda: _Event(self),
                    Condition=lambda: _Condition(self),
                ),
            ),
        }
        for name, module in list(sys.modules.items()):
            if name.startswith(("spark_volcano.", "kubernetes.leaderelection.")):
                for attribute in stand_ins.keys() & vars(module).keys():
                    real, simulated = stand_ins[attribute]
                    if vars(module)[attribute] is real:
                        monkeypatch.setattr(module, attribute, simulated)

    def _read(self):
        return self.now


def _like(module, **replaced):
    return SimpleNamespace(**vars(module) | replaced)


class _Thread:
    clock: Clock

    def __init__(self, target, args=(), daemon=False):
        self._run, self._task = lambda: target(*args), None

    def start(self):
        self._task = self.clock.spawn(self._run)

    def is_alive(self):
        return bool(self._task and not self._task.done)

    def join(self, timeout=None):
        self.clock.wait(lambda: self._task.done, timeout)


class _Event:
    def __init__(self, clock):
        self._clock, self._is_set = clock, False

    def set(self):
        self._is_set = True

    def is_set(self):
        return self._is_set

    def wait(self, timeout=None):
        return self._clock.wait(self.is_set, timeout)


class _Condition:
    """It needs no lock, since no other thread runs before this one waits."""

    def __init__(self, clock):
        self._clock, self._waiters = clock, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def wait(self, timeout=None):
        self._waiters.append(notified := _Event(self._clock))
        if not notified.wait(timeout):
            self._waiters.remove(notified)
        return notified.is_set()

    def notify(self):
        if self._waiters:
            self._waiters.pop(0).set()

    def notify_all(self):
        while self._waiters:
            self.notify()


class _Queue:
    def __init__(self, clock):
        self._clock, self._items = clock, deque()
        self.put, self.qsize = self._items.append, self._items.__len__

    def get(self, timeout=None):
        self._clock.wait(self._items.__len__, timeout)
        return self.get_nowait()

    def get_nowait(self):
        if not self._items:
            raise queue.Empty
        return self._items.popleft()


class _InOrder(concurrent.futures.Executor):
    def __init__(self, _workers):
        pass

    def submit(self, function, /, *args):
        future = concurrent.futures.Future()
        try:
            future.set_result(function(*args))
        except Exception as error:
            future.set_exception(error)
        return future
