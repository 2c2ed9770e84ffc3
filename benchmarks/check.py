"""Time `stateward check`, as a whole process, on the families of make_model.py.

The peer is the plain search on the same model in the same run: its rate over its first 100,000
states says how long the whole space would take without decision diagrams.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import make_model

import stateward
from stateward.checker.plain import PlainSearch
from stateward.checker.space import Budget
from stateward.checker.world import World

MODELS = ("chain 6", "saga 5", "chain 20", "saga 8", "busy 5", "counter 300", "wide 10000")
COMMAND = Path(sys.executable).with_name("stateward")


def measure(path: Path) -> tuple[int, float, float]:
    """States, seconds and megabytes of one whole check."""
    started = time.perf_counter()
    process = subprocess.Popen([COMMAND, "check", path, "--format", "json"], stdout=subprocess.PIPE)
    (result,) = json.load(process.stdout)["results"]
    usage = os.wait4(process.pid, 0)[2]
    if not result["complete"]:
        sys.exit(f"{path.name}: the check is incomplete")
    return result["states"], time.perf_counter() - started, usage.ru_maxrss / 1024


def plain_rate(path: Path) -> float:
    search = PlainSearch(World(stateward.load(path), frozenset(), 2), Budget())
    started = time.perf_counter()
    search.run(100_000)
    return search.count / (time.perf_counter() - started)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = {"seat hold": Path(__file__).parent.parent / "examples/faulty/seat-hold.yaml"}
        for model in MODELS:
            family, size = model.split()
            paths[model] = Path(folder, f"{family}.{size}.json")
            paths[model].write_text(json.dumps(getattr(make_model, family)(int(size)), indent=1))
        # All processes first: a child's peak memory would include what this one has grown to.
        results = {model: measure(path) for model, path in paths.items()}
        print("| model | states | seconds | MB | times faster than plain search |")
        print("| --- | ---: | ---: | ---: | ---: |")
        for model, (states, seconds, memory) in results.items():
            ratio = f"{states / plain_rate(paths[model]) / seconds:.3g}" if states > 10**6 else ""
            size = f"{states:,}" if states < 10**10 else f"{states:.2g}"
            print(f"| {model} | {size} | {seconds:.1f} | {memory:.0f} | {ratio} |")


if __name__ == "__main__":
    main()
