"""Processes that share a store, and a record of what they did that outlives them."""

import json
import multiprocessing
import os
import time
from contextlib import contextmanager

# Loaded here, once, and not by each child.
import stateward.executor.stores.sql  # noqa: F401

FORK = multiprocessing.get_context("fork")


class Journal:
    """Each note is one write to a file opened for appending, so it is whole or absent."""

    def __init__(self, path):
        self._path = path
        path.touch()

    def note(self, *entry):
        with self._path.open("ab", buffering=0) as file:
            file.write(json.dumps(entry).encode() + b"\n")

    def read(self, kind):
        entries = map(json.loads, self._path.read_text().splitlines())
        return [tuple(entry[1:]) for entry in entries if entry[0] == kind]


def eventually(condition):
    give_up = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.02)


@contextmanager
def forked(work, count=1, status=0):
    """Run `work(number)` in `count` processes beside the block. Each must end with `status`."""

    def run(number):
        work(number)
        os._exit(0)  # with no clean-up, which a store must not need

    processes = [FORK.Process(target=run, args=[number]) for number in range(count)]
    for process in processes:
        process.start()
    try:
        yield
        for process in processes:
            process.join(300)
        assert [process.exitcode for process in processes] == [status] * count
    finally:
        for process in processes:
            process.kill()
            process.join()


def run_forked(work, count=1, status=0):
    with forked(work, count, status):
        pass
