"""Time `stateward audit`, as a whole process, on shuffled logs of two sizes.

The peer is a process that only walks the same file with `csv.reader`.
"""

import os
import random
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
ORDER = (
    ("PLACED", "create", "customer"),
    ("ACCEPTED", "accept", "restaurant"),
    ("PREPARING", "prepare", "restaurant"),
    ("READY", "ready", "restaurant"),
    ("PICKED_UP", "pick_up", "courier"),
    ("DELIVERED", "deliver", "courier"),
)
HOLD = (("held", "create", "customer"), ("confirmed", "paid", "provider"))
LOGS = {
    "orders, from and to": ("order", ORDER, "{source},{target}", "From,To"),
    "orders, events": ("order", ORDER, "{event}", "Event"),
    "seat holds, from and to": ("seat-hold", HOLD, "{source},{target}", "From,To"),
}
PEER = "import csv, sys\nfor row in csv.reader(open(sys.argv[1], newline='')): pass"
AUDIT = "from stateward.cli.main import main; main()"


def write(path, rows, life, cells, header):
    rng, lines = random.Random(1), []
    for number in range(rows // len(life)):
        at, source = 1_770_000_000 + rng.randrange(86_400), ""
        for target, event, by in life:
            at += rng.randrange(1, 400)
            said = cells.format(source=source, target=target, event=event)
            lines.append(f"{number},{said},{by},{datetime.fromtimestamp(at, UTC).isoformat()}\n")
            source = target
    rng.shuffle(lines)
    path.write_text(f"Id,{header},By,Time\n" + "".join(lines))


def cpu_seconds(*arguments):
    before = os.times()
    subprocess.run([sys.executable, "-c", *arguments], check=True, stdout=subprocess.DEVNULL)
    return sum(os.times()[2:4]) - sum(before[2:4])


def main():
    print("| log | rows | seconds | `csv.reader` | ratio |\n| --- | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log.csv"
        for title, (example, *shape) in LOGS.items():
            for rows in (100_000, 1_000_000):
                write(log, rows, *shape)
                ours = cpu_seconds(AUDIT, "audit", EXAMPLES / f"{example}.yaml", log)
                peer = cpu_seconds(PEER, log)
                print(f"| {title} | {rows:,} | {ours:.1f} | {peer:.2f} | {ours / peer:.0f} |")


if __name__ == "__main__":
    main()
