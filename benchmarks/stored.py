"""Count the planted races and crashes that the fuzzer catches in code on a database.

Usage: stored.py [--seeds N] [--only TEXT]. Each variant has a process of its own, and default
settings. Seconds include the shrinking. Those of CPU leave out the database's server.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from stateward.fuzzer.run.against_target import DISTURBED_EXAMPLES as EXAMPLES

TESTS = Path(__file__).parent.parent / "tests"
sys.path.append(str(TESTS))
import postgres  # noqa: E402
from implementations.stored import CORRECT, CRASHES, RACES  # noqa: E402


def run(variant, seeds, server):
    with tempfile.TemporaryDirectory() as folder:
        url = f"sqlite:///{folder}/store.db" if variant.database == "sqlite" else server.fresh()
        words = ["-m", "implementations.stored", str(variant), url, str(seeds), str(EXAMPLES)]
        printed = subprocess.check_output([sys.executable, *words], cwd=TESTS)
    return [json.loads(line) for line in printed.splitlines()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--only", default="", help="part of a name, `planted` or `correct`")
    options = parser.parse_args()
    print("| variant | flagged | as | most seconds | of CPU |\n| --- | ---: | --- | ---: | ---: |")
    with postgres.Server() as server:
        for variant in (*CRASHES, *RACES, *CORRECT):
            if options.only in f"{variant} {'planted' if variant.bug else 'correct'}":
                reports = run(variant, options.seeds, server)
                kinds = [report["failure"]["kind"] for report in reports if report["failure"]]
                wall, cpu = (max(report[clock] for report in reports) for clock in ("wall", "cpu"))
                flagged = f"{len(kinds)} of {len(reports)} | {', '.join(sorted(set(kinds)))}"
                print(f"| {variant} | {flagged} | {wall:.1f} | {cpu:.1f} |", flush=True)


if __name__ == "__main__":
    main()
