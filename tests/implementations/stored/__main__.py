"""Fuzz one variant, and print the result as JSON. Usage: VARIANT URL SEED [EXAMPLES]"""

import json
import sys
import time

import stateward

from . import BOOKING, CORRECT, CRASHES, RACES, SKIP

name, url, seed, *examples = sys.argv[1:]
variant = next(each for each in (*CORRECT, *RACES, *CRASHES) if str(each) == name)
target, started = variant.target(url), time.monotonic()
try:
    text, report = (
        "",
        stateward.fuzz(
            BOOKING,
            target,
            seed=int(seed),
            examples=int(examples[0]) if examples else None,
            skip=SKIP,
            concurrent=variant not in CRASHES,
            crashes=variant not in RACES,
        ),
    )
except stateward.FuzzError as error:
    text, report = str(error), error.report
print(json.dumps(report.to_json() | {"text": text, "seconds": time.monotonic() - started}))
