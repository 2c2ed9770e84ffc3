"""Count the planted bugs that a default fuzz run catches, beside a plain Hypothesis state machine.

Usage: fuzz.py [--seeds N] [--peer]. The peer gets as many lines as the fuzzer sends to the
correct implementation on that seed, and the same judge. Shrinking, which follows a catch, is off.
"""

import argparse
import math
import sys
import time
from pathlib import Path
from statistics import median

import plain_fuzzer
from hypothesis import Phase, settings

import stateward
from stateward.fuzzer.generate.vocabulary import Vocabulary
from stateward.fuzzer.options import Options
from stateward.fuzzer.run.bench import Bench
from stateward.fuzzer.run.trial import Trial
from stateward.spec.semantics.instance import Charts

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from implementations import EXAMPLES, HELD_OUT, IMPLEMENTATIONS, MUTANTS


def guided(spec, target, seed):
    """Lines until the first catch."""
    try:
        stateward.fuzz(spec, target, seed=seed)
    except stateward.FuzzError as error:
        return error.report.steps
    return math.inf


def plain(vocabulary, target, scripts):
    bench = Bench(vocabulary, target, Options())
    return bench.steps if any(Trial(bench, script).run() for script in scripts) else math.inf


def measure(name, code, seeds, peer):
    """Seconds and lines of each clean run, and for each bug both sides' lines on each seed."""
    spec = stateward.load(EXAMPLES / f"{name}.yaml")
    vocabulary, runs = Vocabulary(Charts(spec)), []
    targets = {key: target for key, target in (MUTANTS | HELD_OUT).items() if key[0] == name}
    bugs = {key: ([], []) for key in targets}
    for seed in range(seeds):
        started = time.process_time()
        budget = stateward.fuzz(spec, code, seed=seed).steps  # a false alarm ends the benchmark
        runs.append((time.process_time() - started, budget))
        scripts = plain_fuzzer.scripts(vocabulary, seed, budget) if peer else []
        for key, (ours, theirs) in bugs.items():
            ours.append(guided(spec, targets[key], seed))
            if peer:
                theirs.append(plain(vocabulary, targets[key], scripts))
    return runs, bugs


def cells(pairs):
    """For each side, the runs that caught their bug and the median lines, a miss being endless."""
    text = ""
    for side in zip(*pairs, strict=True):
        if lines := [n for runs in side for n in runs]:
            middle = f"{median(lines):,.0f}".replace("inf", "-")
            text += f" {sum(map(math.isfinite, lines))} of {len(lines)} | {middle} |"
    return text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--peer", action="store_true")
    options = parser.parse_args()
    settings.register_profile("default", phases=[Phase.generate])
    settings.load_profile("default")
    columns = ["caught", "lines to a catch", *["the peer caught", "its lines"] * options.peer]
    heading, rule = " | ".join(columns), " ---: |" * len(columns)
    summary = [f"| example | seconds | lines | {heading} |", f"| --- | ---: | ---: |{rule}"]
    print(f"| example | bug | {heading} |\n| --- | --- |{rule}")
    results = {}
    for name, code in IMPLEMENTATIONS.items():
        runs, bugs = measure(name, code, options.seeds, options.peer)
        results |= bugs
        for (_, bug), pair in bugs.items():
            print(f"| {name} | {bug} |{cells([pair])}", flush=True)
        seconds, lines = map(median, zip(*runs, strict=True))
        planted = cells(pair for key, pair in bugs.items() if key in MUTANTS)
        summary.append(f"| {name} | {seconds:.1f} | {lines:,.0f} |{planted}")
    for label, keys in (("all five", MUTANTS), ("held out", HELD_OUT)):
        summary.append(f"| {label} | | |{cells(results[key] for key in keys)}")
    print("", *summary, sep="\n")


if __name__ == "__main__":
    main()
