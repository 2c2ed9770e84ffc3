"""`stateward.fuzz`"""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ..checker.check import parse_faults
from ..executor.waiting import running_loop
from ..spec.loading.load import Source, load
from ..spec.model.definition import Spec, Value
from ..spec.model.script import Script, parse_script
from ..spec.printing import json_value
from ..spec.readers import read_file
from .failure import FuzzError, FuzzReport
from .generate.kinds import parse_kinds
from .options import Options
from .run import against_executor, against_target

Replay = Script | str | os.PathLike[str] | Iterable[Mapping[str, Value]]


def fuzz(
    spec: Source,
    target: Callable[..., Any] | None = None,
    *,
    seed: int | None = None,
    examples: int | None = None,
    concurrent: bool = False,
    replay: Replay | None = None,
    assume: Iterable[str] | str | None = None,
    store: Any = None,
    timeout: float = 5.0,
    crashes: bool = False,
    skip: Iterable[str] | str = (),
    keep_going: bool = False,
    only_rules: bool = False,
) -> FuzzReport:
    """Try generated histories against `target`, or with none against the executor.

    Raises FuzzError, an AssertionError, with the shortest failing script that was found.
    `replay` is a script to run in place of generated ones: a path, or a list of its lines.
    """
    __tracebackhide__ = True
    spec, faults = load(spec), None if assume is None else parse_faults(assume)
    options = Options(
        seed=seed,
        examples=examples,
        concurrent=concurrent,
        crashes=crashes,
        skip=parse_kinds(skip),
        keep_going=keep_going,
        only_rules=only_rules,
        replay=_script(replay, spec),
        assume=faults,
        store=store,
        timeout=timeout,
    )
    if running_loop():  # an async target needs a loop that we can run ourselves
        with ThreadPoolExecutor(1) as pool:
            report = pool.submit(run, spec, target, options).result()
    else:
        report = run(spec, target, options)
    if report.failure:
        lines = report.explain(source_of(spec), target and against_target.name_of(target))
        raise FuzzError("\n".join(lines), report)
    return report


def run(spec: Spec, target: Callable[..., Any] | None, options: Options) -> FuzzReport:
    """Raises ValueError or TypeError where the options, the target or the script do not fit."""
    if options.examples is not None and options.examples < 1:
        raise ValueError("at least one example is needed")
    for_a_target = {
        "two requests at once are": options.concurrent,
        "crashes are": options.crashes,
        "kinds of request to skip are": options.skip,
        "keeping going is": options.keep_going,
        "judging only by the rules is": options.only_rules,
    }
    for what, is_asked in for_a_target.items():
        if target is None and is_asked:
            raise ValueError(f"{what} for a target; name one")
    if target is not None and options.store is not None:
        raise ValueError("a store is for the executor; a target keeps its own data")
    if target:
        return against_target.run(spec, target, options)
    return against_executor.run(spec, options)


def source_of(spec: Spec) -> str:
    """Python source for the definition, in a test to paste."""
    file, line, _ = spec.position
    return repr(file) if line and file != "<stdin>" else "SPEC"


def _script(replay: Replay | None, spec: Spec) -> Script | None:
    if replay is None or isinstance(replay, Script):
        return replay
    if isinstance(replay, str | os.PathLike):
        return parse_script(read_file(os.fspath(replay)), os.fspath(replay), spec)
    return parse_script("\n".join(json.dumps(json_value(row)) for row in replay), spec=spec)
