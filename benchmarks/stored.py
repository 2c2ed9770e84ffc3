"""Count the planted races and crashes that the fuzzer catches in code on a database.

Usage: stored.py [--seeds N] [--only TEXT]. Each run is a process of its own, with default settings.
Its seconds are by the wall clock, and include the shrinking.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

TESTS = Path(__file__).parent.parent / "tests"
sys.path.append(str(TESTS))
import postgres  # noqa: E402
from implementations.stored import CORRECT, CRASHES, RACES  # noqa: E402


def run(variant, seed, server):
    with tempfile.TemporaryDirectory() as folder:
        url = f"sqlite:///{folder}/store.db" if variant.database == "sqlite" else server.fresh()
        command = [sys.executable, "-m", "implementations.stored", str(variant), url, str(seed)]
        return json.loads(subprocess.check_output(command, cwd=TESTS))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--only", default="", help="the variants with this in their name")
    parser.add_argument("--show", action="store_true", help="print each failure")
    options = parser.parse_args()
    print("| variant | flagged | as | median seconds | most |\n| --- | ---: | --- | ---: | ---: |")
    with postgres.Server() as server:
        for variant in (*RACES, *CRASHES, *CORRECT):
            if options.only in f"{variant}{'' if variant.bug else ' correct'}":
                reports = [run(variant, seed, server) for seed in range(options.seeds)]
                kinds = [report["failure"]["kind"] for report in reports if report["failure"]]
                seconds = [report["seconds"] for report in reports]
                flagged = f"{len(kinds)} of {len(reports)} | {', '.join(sorted(set(kinds)))}"
                times = f"{median(seconds):.1f} | {max(seconds):.1f}"
                print(f"| {variant} | {flagged} | {times} |", flush=True)
                for report in reports if options.show else ():
                    print(report["text"].partition("\nas a script")[0] or report["notes"])


if __name__ == "__main__":
    main()
