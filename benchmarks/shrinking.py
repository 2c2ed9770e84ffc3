"""Shrink the same failing history of each planted bug with our shrinker, and with Hypothesis's.

Usage: shrinking.py [--seeds N]. Hypothesis gets the history as a list of lines, each with a choice
of request, key, version and wait, and may change any of them. Only its engine
can be started from a given example, so this uses names that are not public.
"""

import argparse
import sys
import time
from contextlib import suppress
from pathlib import Path
from random import Random
from statistics import mean, median

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.control import BuildContext
from hypothesis.internal.conjecture import engine
from hypothesis.internal.conjecture.engine import ConjectureRunner, RunIsComplete
from hypothesis.internal.escalation import InterestingOrigin

import stateward
from stateward.fuzzer.generate.histories import Author
from stateward.fuzzer.options import Options
from stateward.fuzzer.reference import Reference
from stateward.fuzzer.run.bench import Bench
from stateward.fuzzer.run.shrink import shrink
from stateward.fuzzer.run.trial import Trial
from stateward.spec.model.script import Line

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from implementations import EXAMPLES, HELD_OUT, MUTANTS


class Judge:
    def __init__(self, vocabulary, target):
        self.bench, self.trials = Bench(vocabulary, target, Options()), 0

    def __call__(self, script):
        self.trials += 1
        return next(iter(Trial(self.bench, script).run()), None)


def ours(author, failure, judge):
    return shrink(failure, judge, author.graph(failure.history), frozenset())


def theirs(author, failure, judge):
    """A line is four choices, for Hypothesis deletes at most five in a row, with the list's own."""
    vocabulary, script, best = author.vocabulary, failure.history, [failure]
    requests = [(None, {}, guards) for guards in vocabulary.verdicts]
    requests += [
        (template, payload, guards)
        for guards in vocabulary.verdicts
        for template in vocabulary.every
        for payload in template.payloads
    ]
    # A version is a lag and a time is a wait, so that to delete a line leaves the rest in place.
    reference, keys, choices = Reference(vocabulary.charts, script), [None], []
    for line in script.lines:
        request = (vocabulary.template_of(line) if line.event else None), line.payload, line.guards
        keys += [line.key] * (line.key not in keys)
        lag = 0 if line.seen is None else reference.version(line.event) - line.seen
        wait = round((line.at - reference.at) / vocabulary.unit)
        choices += [True, requests.index(request), keys.index(line.key), lag, wait]
        reference.play(line)
    sizes = len(requests), 200, 100, max([*choices[4::5], 86400]) + 1
    rows = st.lists(st.tuples(*(st.integers(0, size - 1) for size in sizes)))

    def test(data):
        with BuildContext(data, wrapped_test=test):
            drawn = data.draw(rows)
        reference, lines = Reference(vocabulary.charts, script), []
        for which, key, lag, wait in drawn:
            t, payload, guards = requests[which]
            line = Line(reference.at + wait * vocabulary.unit, guards=guards)
            if t:
                seen = max(reference.version(t.event) - lag, 0) if t.fenced else None
                sent = t.event, t.by, f"k{key}" if t.keyed else None, seen, payload, guards
                line = Line(line.at, *sent)
            reference.play(line)
            lines.append(line)
        if found := judge(script._replace(lines=tuple(lines))):
            best.append(found)
            data.mark_interesting(InterestingOrigin.from_exception(AssertionError()))

    engine.MAX_SHRINKING_SECONDS = 30  # as ours has
    quiet = settings(database=None, suppress_health_check=list(HealthCheck))
    runner = ConjectureRunner(test, settings=quiet, random=Random(0))
    runner.cached_test_function([*choices, False])
    assert runner.interesting_test_cases, "the history was lost in translation"
    with suppress(RunIsComplete):  # its own limits on shrinking
        runner.shrink_interesting_test_cases()
    return min(best, key=lambda found: len(found.history.lines))


def first_failure(author, judge, seed):
    random = Random(seed)
    scripts = (author.write(random.randbytes(8)).script for _ in range(400))
    return next(filter(None, map(judge, scripts)), None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    seeds, authors, starts = parser.parse_args().seeds, {}, []
    results = {ours: [], theirs: []}
    for (name, bug), target in (MUTANTS | HELD_OUT).items():
        if name not in authors:
            authors[name] = Author(stateward.load(EXAMPLES / f"{name}.yaml"), Options())
        author = authors[name]
        for seed in range(seeds):
            if failure := first_failure(author, Judge(author.vocabulary, target), seed):
                starts.append(len(failure.history.lines))
                for shrinker, rows in results.items():
                    judge, started = Judge(author.vocabulary, target), time.process_time()
                    lines = len(shrinker(author, failure, judge).history.lines)
                    rows.append((lines, judge.trials, time.process_time() - started))
                print(name, bug, starts[-1], *(r[-1][0] for r in results.values()), flush=True)
    print(f"\n{len(starts)} histories, of {mean(starts):.1f} lines on average\n")
    print("| shrinker | lines, mean | shorter on | trials, median | seconds, median | in all |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for label, own, other in (("ours", ours, theirs), ("Hypothesis", theirs, ours)):
        lines, trials, seconds = zip(*results[own], strict=True)
        wins = sum(a[0] < b[0] for a, b in zip(results[own], results[other], strict=True))
        times = f"{median(seconds):.2f} | {sum(seconds):.0f}"
        print(f"| {label} | {mean(lines):.2f} | {wins} | {median(trials):.0f} | {times} |")


if __name__ == "__main__":
    main()
