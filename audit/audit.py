"""A whole log: its rows by instance, and the sum of what their histories show."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from functools import cache
from operator import attrgetter

from ..spec.model.addresses import address_of
from ..spec.model.definition import Spec
from ..spec.problems import LoadError, Position, Problem, listing
from ..spec.semantics.instance import Charts
from ..spec.semantics.senders import Senders
from .candidates import Candidates
from .clocks import Clocks
from .histories import Histories
from .judge import Judge
from .lanes import lanes_of, without_ids
from .logs.rows import Log, LogRow, Said
from .names import Claim, LogNames
from .report import Audit, Tally
from .rules import Rules, counted
from .verdicts import Verdict


def audit(spec: Spec, log: Log, now: float | None = None, tolerance: float | None = None) -> Audit:
    charts = Charts(spec)
    lines = {row.said: row.line for row in reversed(log.rows)}
    bare = {said: without_ids(charts, said)[0] for said in lines}
    names = LogNames(charts, log, {bare[said]: line for said, line in lines.items()})
    claim_of = cache(names.claim)
    claims = {said: claim for said in lines if (claim := claim_of(bare[said]))}
    others = sorted({bare[said].machine for said in lines if said not in claims})
    if not claims:
        message = f"no row is about `{spec.name}`; they name {listing(others) or 'nothing'}"
        raise LoadError(Problem("syntax", message, Position(log.file), "check --machine"))
    if all(claim.kind == "blank" for claim in claims.values()):
        message = "no row gives a new state or an event"
        fix = "name the column with --to or --event"
        raise LoadError(Problem("syntax", message, Position(log.file), fix))
    lanes = lanes_of(charts, claims, lines, log.file)
    now = max(map(attrgetter("at"), log.rows)) if now is None else now
    tolerance = _resolution(log.rows) if tolerance is None else tolerance
    replays = not any(said.target for said in claims)
    clocks = {}
    for name, chart in charts.items():
        candidates = Candidates(chart, counted(spec, name))
        judge = Judge(candidates, _unlogged(spec, name, claims.values()) if replays else set())
        clocks[name] = Clocks(judge, tolerance, replays, log)
    rules = Rules(spec, not (replays and (charts.timed or spec.is_system)))
    histories = Histories(clocks, rules, now, charts, log.is_executors)

    result = Audit(spec, log.file, log.columns, log.has_lines)
    verdicts = Counter[Verdict]()
    ours = [row for row in log.rows if row.said in claims] if others else log.rows
    # Without times, only rows that name both states can tell their own order.
    in_file_order = not log.timed and not any(claim.source for claim in claims.values())
    as_new = {claim: replace(claim, is_new_request=True) for claim in claims.values()}
    resenders = {said for said, claim in claims.items() if _may_resend(spec, claim.by)}
    for id, every in _by_instance(ours).items():
        every.sort()
        rows = _without_resends(every, resenders, result) if replays else every
        times, _, _, _, saids = zip(*rows, strict=True)
        times = tuple(range(len(rows))) if in_file_order else times
        told = tuple(map(claims.__getitem__, saids))
        own = [lanes[said] for said in saids] if charts.many else None
        told = told if replays else _told_apart(rows, told, as_new)
        story = histories.tell(told, times, own)
        verdicts.update(story.verdicts)
        result.rows += len(every)
        result.instances += 1
        for place, fault, breaks in story.flaws:
            whose = f"{id} {address_of(*own[place])}" if own and own[place].child else id
            result.faults.setdefault(fault, Tally()).add(whose, rows[place].line, breaks)
    result.count(verdicts)
    result.possible.update(*(clock.possible() for clock in clocks.values()))
    if log.timed and any(clock.matter for clock in clocks.values()):
        result.now, result.tolerance = now, tolerance
    result.unjudged = dict(sorted(rules.unjudged().items()))
    result.notes = [*log.notes, *_notes(charts, log, names, claims, replays)]
    if fallible := sorted({name for clock in clocks.values() for name in clock.fallible}):
        cause = "deadlines whose step may have failed, and so spent them, were not judged"
        result.notes.append(f"{cause}: {listing(fallible)}")
    if others:
        skipped = len(log.rows) - result.rows
        result.notes.append(f"{skipped:,} rows about {listing(others)} were left out")
    return result


def _by_instance(rows: Iterable[LogRow]) -> dict[str, list[LogRow]]:
    found = defaultdict(list)
    for row in rows:
        found[row.id].append(row)
    return found


def _told_apart(
    rows: list[LogRow], claims: tuple[Claim, ...], as_new: Mapping[Claim, Claim]
) -> tuple[Claim, ...]:
    """Rows that say the same under different keys are no repeats of one another."""
    if not any(map(attrgetter("key"), rows)):
        return claims
    firsts: dict[Claim, dict[str, int]] = {}
    for place, (row, claim) in enumerate(zip(rows, claims, strict=True)):
        if row.key:
            firsts.setdefault(claim, {}).setdefault(row.key, place)
    new = {place for keys in firsts.values() if len(keys) > 1 for place in keys.values()}
    return tuple(as_new[claim] if place in new else claim for place, claim in enumerate(claims))


def _may_resend(spec: Spec, by: str | None) -> bool:
    """Under the same key, after a refusal."""
    return any(actor.until_ok and by in (None, actor.name) for actor in spec.actors.values())


def _without_resends(rows: list[LogRow], resenders: Set[Said], result: Audit) -> list[LogRow]:
    """An event with a known key gets its first answer again, and changes nothing."""
    if not any(map(attrgetter("key"), rows)):
        return rows
    firsts: dict[object, LogRow] = {}
    for row in rows:
        is_settled = row.key and row.said not in resenders
        firsts.setdefault((row.key, row.said) if is_settled else row.line, row)
    result.labels["repeated"] += len(rows) - len(firsts)
    return list(firsts.values())


def _resolution(rows: Sequence[LogRow]) -> float:
    """A log of whole minutes or days cannot show a smaller delay."""
    return next((unit for unit in (86400, 60) if not any(row.at % unit for row in rows)), 1)


def _unlogged(spec: Spec, machine: str, claims: Iterable[Claim]) -> set[str]:
    senders = Senders(spec, spec.machines[machine])
    logged = {claim.event for claim in claims if claim.machine == machine}
    return {event for event in senders.automatic if event not in logged}


def _notes(
    charts: Charts, log: Log, names: LogNames, claims: Mapping[Said, Claim], replays: bool
) -> Iterable[str]:
    deadlines = [d for chart in charts.timed for state in chart.states for d in state.deadlines]
    if not log.timed:
        unjudged = ", and deadlines were not judged" if deadlines else ""
        yield f"no column gives the time (--time), so the order of the rows stood for it{unjudged}"
    elif deadlines and replays:
        yield "the log has no states, so each deadline was taken to fire when due"
    lenient = [a.name for a in charts.spec.actors.values() if a.ordered_by or a.until_ok]
    if replays and lenient:
        yield f"an event from {listing(lenient)} is never illegal: it may be out of date, or resent"
    if log.timed and (held := sorted({d.text for d in deadlines if d.seconds is None})):
        yield f"deadlines held in data were not judged: {listing(held)}"
    if names.restricts and not names.knows_senders:
        if senders := sorted({said.by for said in claims} - {""}):
            yield f"senders were not judged: the definition knows none of {listing(senders, 4)}"
        else:
            yield "senders were not judged: no column gives them (--by)"
    if any(claim.kind == "blank" for claim in claims.values()):
        blank = [r.line for r in log.rows if r.said in claims and claims[r.said].kind == "blank"]
        lines = listing([str(line) for line in blank], 4)
        yield f"rows with neither a new state nor an event were passed over: line {lines}"
    if strange := sorted(names.strange_events):
        yield f"rows with an unknown event were judged by their states alone: {listing(strange)}"
    if silent := sorted(charts.keys() - {claim.machine for claim in claims.values()}):
        yield f"the log has no row about {listing(silent)}"
