"""Fuzz one variant, and print each result as a line of JSON. Usage: VARIANT URL SEEDS EXAMPLES"""

import json
import sys
import time

from . import CORRECT, CRASHES, RACES

name, url, seeds, examples = sys.argv[1:]
variant = next(each for each in (*CORRECT, *RACES, *CRASHES) if str(each) == name)
target = variant.target(url)
for seed in range(int(seeds)):
    wall, cpu = time.monotonic(), time.process_time()
    report = variant.fuzz(target, seed, int(examples))
    times = {"wall": time.monotonic() - wall, "cpu": time.process_time() - cpu}
    print(json.dumps(report | times))
