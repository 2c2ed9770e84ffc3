"""Plays one script against a new instance of the target, and judges every step."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import permutations
from typing import Any

from ...spec.model.script import Line, Script
from ...spec.semantics.deadlines import TOLERANCE
from ...spec.semantics.requests import told
from ..failure import MISSED_DEADLINE, Damage, Disturbance, Failure, Moment, Sight, describe
from ..generate.kinds import is_skipped, kinds_of
from ..interrupt.crashes import CrashPoint, DryRun, Killer
from ..interrupt.races import Race, Schedule
from ..interrupt.sql import Deed, brief, side_by_side
from ..naming import taken_apart, without_id
from ..reference import Reference, verdict_of
from .bench import Bench
from .calls import TargetError
from .claims import ClaimWatch
from .judge import (
    Expectation,
    Objection,
    as_missed_deadline,
    difference,
    faults,
    harms_of,
    subject_of,
)
from .target import Target, TargetRequest

_PATIENCE = 3600.0  # seconds after a crash, in which a lease on an action may have to run out


class Trial:
    def __init__(
        self, bench: Bench, script: Script, disturbance: Disturbance | None = None
    ) -> None:
        self._bench, self._script, self._disturbance = bench, script, disturbance
        self._vocabulary, self._names = bench.vocabulary, bench.names
        self._reference = Reference(self._vocabulary.charts, script)
        self._watch = bench.claims and ClaimWatch(bench.claims, self._reference)
        self._moments: list[Moment] = []
        self._tokens: dict[tuple[str, int], Any] = {}  # the target's name for each version
        self._played, self._at = 0, 0.0
        self._due = self._ran = 0  # how many actions of the reference and the target are compared
        self._kinds: list[Callable[[], list[str]]] = []  # of each line, worked out on a failure
        self._race: Race | None = None
        self._killer: Killer | None = None
        self._disturbed: tuple[Line, ...] = ()
        self._is_over = False
        self.failures: list[Failure] = []
        self.dry_runs: dict[int, DryRun] = {}  # by line

    def run(self) -> list[Failure]:
        """One at most, unless the run keeps going and the target's state is still right."""
        target = None
        try:
            try:
                target = self._bench.target(self._script)
                self._play(target)
            except BaseException:
                with suppress(TargetError):
                    if target:
                        target.close()
                raise
            target.close()
        except TargetError as error:
            self._fail(self._breakdown(error), error.where, has_hung=error.kind == "hang")
        return self.failures

    def _play(self, target: Target) -> None:
        lines, skip = self._script.lines, self._bench.options.skip
        self._note_version(target)
        while self._played < len(lines) and not self._is_over:
            number, how = self._played, None
            if self._disturbance and self._disturbance.line == number:
                how = self._disturbance.how
            group = lines[number : number + (2 if isinstance(how, Schedule) else 1)]
            self._at = max(self._at, *(line.at or 0.0 for line in group))
            target.move_clock(self._at)
            # A target with no scheduler expires lazily, so for it a tick is only time passing.
            sent = [self._as_seen(line._replace(at=self._at)) for line in group]
            sent = [line for line in sent if line.event or target.has("tick")]
            if self._race and any(
                is_skipped(s, self._reference, self._vocabulary, skip) for s in sent
            ):
                return  # the race went the other way than the history was written for
            self._played += len(group)
            if sent:
                self._step(target, sent, how if len(sent) == len(group) else None)
            self._note_version(target if sent else None)

    def _step(self, target: Target, lines: list[Line], how: Schedule | CrashPoint | None) -> None:
        before = self._reference
        self._bench.steps += len(lines)
        self._kinds += [partial(kinds_of, line, before, self._vocabulary) for line in lines]
        orders: list[Sequence[int]] = list(permutations(range(len(lines))))
        rights = [self._expect(lines, order) for order in orders]
        self._moments.append(Moment(tuple(lines), tuple(right.sight for right in rights), None))
        calls = [partial(target.attempt, self._request(line), self._guards(line)) for line in lines]
        what = "send()" if lines[0].event else "tick()"
        if isinstance(how, Schedule):
            self._disturbed = tuple(lines)
            oks = self._at_once(target, calls, how)
        elif how:
            oks = [self._with_crash(target, what, calls[0], how, lines[0])]
        else:
            oks = [self._undisturbed(target, what, calls[0])]
        has_died = isinstance(how, CrashPoint) and self._killer is not None
        if has_died:  # without a key, the definition too takes a resend for a second request
            rights.append(self._expect(lines, (0, 0)))
        oks = [ok or not line.event for ok, line in zip(oks, lines, strict=True)]
        if has_died and "twice" in self._bench.options.skip:  # any answer to a resend will do
            oks = list(rights[0].sight.oks)
        seen = self._look(target, oks)
        if has_died and target.has("tick") and self._owes_actions(rights, seen):
            seen = self._catch_up(target, rights, seen)
        rights = [right._replace(sight=_with_data(right, seen)) for right in rights]
        shown = rights[:1] if has_died else rights
        self._moments[-1] = Moment(tuple(lines), tuple(r.sight for r in shown), seen, has_died)
        if not self._is_over:
            self._judge(lines, rights, seen, in_order=how is None)

    def _judge(
        self, lines: list[Line], rights: list[Expectation], seen: Sight, in_order: bool
    ) -> None:
        before = self._reference
        harms = [harms_of(self._names, right, seen, in_order) for right in rights]
        best = min(range(len(rights)), key=lambda n: (len(harms[n]), [-harm for harm in harms[n]]))
        is_behind = bool(harms[best]) and in_order and self._ignores_a_deadline(lines[0], seen)
        self._reference, expected = rights[best]
        self._due, self._ran = len(self._reference.actions), self._ran + len(seen.actions or ())
        objection = self._names.objection(before, seen.state) if harms[best] else None
        if self._watch and not objection:
            objection = self._watch.objection([r.reference for r in rights], seen, len(lines))
            objection = objection and objection._replace(message=self._after(objection.message))
        elif harms[best] and not objection:
            objection = self._difference(harms[best], lines, before, expected, seen)
            objection = as_missed_deadline(objection) if is_behind else objection
        if objection:
            self._fail(objection)
            is_astray = bool({Damage.STATE, Damage.DATA}.intersection(objection.harms))
            self._is_over = (
                is_astray or bool(self._disturbance) or not self._bench.options.keep_going
            )
        elif len(rights) > 1 and not self._watch:
            # The rest can be judged only if it is known which of the right results this one is.
            alike = [r.reference for r, wrong in zip(rights, harms, strict=True) if not wrong]
            if any(template.echoes for template in self._vocabulary.every):
                alike.append(rights[0].reference)  # what the later lines echo comes from that one
            self._is_over = any(
                each.instance.machines != alike[0].instance.machines for each in alike
            )

    def _ignores_a_deadline(self, line: Line, seen: Sight) -> bool:
        """Whether the target would be right if no time had passed since the last line."""
        if not line.event or self._reference.due > (line.at or 0) + TOLERANCE:
            return False
        frozen = self._expect([line._replace(at=self._reference.at)], (0,))
        frozen = frozen._replace(sight=_with_data(frozen, seen))
        return not harms_of(self._names, frozen, seen, True)

    # The three ways to make a call

    def _undisturbed(self, target: Target, what: str, call: Callable[[], Any]) -> Any:
        number, options = self._played - 1, self._bench.options
        is_paired = any(line.concurrent for line in self._script.lines[number : number + 2])
        if self._disturbance or not (options.crashes or is_paired):
            return target.call(what, call)
        self.dry_runs[number] = dry_run = DryRun(follows_lines=options.crashes)
        try:
            return target.call(what, call, dry_run.watching)
        finally:
            self._bench.has_database |= bool(dry_run.statements)

    def _at_once(self, target: Target, calls: Sequence[Callable[[], Any]], how: Schedule) -> Any:
        bench = self._bench
        self._race = race = Race(how, bench.track, bench.has_database)
        oks = target.call("one of two calls at once", partial(race.run, calls))
        for racer in race.racers:
            if racer.refusal:  # its sender gets an error, and tries again
                bench.resent += 1
                oks[racer.which] = target.call("the resend", calls[racer.which])
                race.log.append((racer.which, Deed(racer.which, "", remark="is resent")))
        return oks

    def _with_crash(
        self, target: Target, what: str, call: Callable[[], Any], point: CrashPoint, line: Line
    ) -> Any:
        killer = Killer(point)
        ok = target.call(what, call, killer.watching, is_doomed=lambda: killer.is_dead)
        if not killer.is_dead:
            return ok
        self._killer, self._disturbed = killer, (line,)
        self._moments[-1] = self._moments[-1]._replace(has_died=True)
        target.call("the end of the process", killer.clear_up)
        target.restart()
        return target.call(what, call)

    def _owes_actions(self, rights: Sequence[Expectation], seen: Sight) -> bool:
        rights = [right._replace(sight=_with_data(right, seen)) for right in rights]
        harms = [harms_of(self._names, right, seen, False) for right in rights]
        return all(harms) and [Damage.LOST_ACTION] in harms

    def _catch_up(self, target: Target, rights: Sequence[Expectation], seen: Sight) -> Sight:
        """An action is not lost if the scheduler runs it, now or when its lease has run out."""
        tick = partial(target.attempt, None, self._guards(Line()))
        target.call("tick()", tick)
        if not self._owes_actions(rights, seen := self._look(target, seen.oks)):
            return seen
        target.move_clock(self._at + _PATIENCE)
        target.call("tick()", tick)
        later = self._look(target, seen.oks)
        for reference in (right.reference.fork() for right in rights):
            reference.play(Line(self._at + _PATIENCE))
            if sorted(_as_named(reference.actions[self._due :], later)) == sorted(
                later.actions or ()
            ):
                self._is_over = True  # the history's own clock is behind now
        return seen

    # What is expected, and what is seen

    def _expect(self, lines: Sequence[Line], order: Sequence[int]) -> Expectation:
        reference, played, recalled = self._reference.fork(), {}, []
        for n in order:
            played[n] = reference.play(lines[n])
            recalled += [(c.request.event, c.step.outcome) for c in reference.recalled if c.request]
        answers = [played[n] for n in sorted(played)]
        words = tuple(told(a.outcome, a.replayed) if a else "ok" for a in answers)
        oks = tuple(not answer or answer.outcome.ok for answer in answers)
        state, actions = reference.instance.state(), reference.actions[self._due :]
        return Expectation(reference, Sight(words, oks, state, actions, tuple(recalled)))

    def _look(self, target: Target, oks: Sequence[bool]) -> Sight:
        state, (actions, repeated) = self._names.split(target.state()), target.actions()
        fresh = None if actions is None else tuple(actions[self._ran :])
        words, data = tuple("ok" if ok else "not ok" for ok in oks), target.data()
        self._bench.compared.update(map(without_id, data))
        self._bench.named.update(fresh or ())
        return Sight(words, tuple(oks), state, fresh, (), tuple(data.items()), repeated)

    def _note_version(self, target: Target | None) -> None:
        if target and target.has("version"):
            token = target.version()
            for name, timed in self._reference.instance.machines.items():
                own = token.get(name) if isinstance(token, dict) else token
                self._tokens[name, timed.version] = own

    def _as_seen(self, line: Line) -> Line:
        """A sender can only have seen a version that the target has shown."""
        if line.seen is None or not self._tokens:
            return line
        machine = self._reference.machine(line.event or "")
        shown = (n for name, n in self._tokens if name == machine and n <= line.seen)
        return line._replace(seen=max(shown, default=0))

    def _guards(self, line: Line) -> dict[str, bool]:
        """Every declared guard; in a system also under its bare name."""
        verdicts: dict[str, bool] = {}
        for machine, chart in self._vocabulary.charts.items():
            for name in chart.machine.guards:
                verdict = verdict_of(line.guards, machine, name)
                verdicts[name] = verdicts[chart.spec.qualified(chart.machine, name)] = verdict
        return verdicts

    def _request(self, line: Line) -> TargetRequest | None:
        if line.event is None:
            return None
        seen = line.seen
        address = self._reference.machine(line.event)
        if seen is not None and self._tokens and address in self._reference.instance.machines:
            seen = self._tokens.get((address, seen))
        by = None if line.by == "anyone" else line.by
        return TargetRequest(line.event, by, line.key, seen, dict(line.payload), self._guards(line))

    # What is said of a failure

    def _difference(
        self,
        harms: list[Damage],
        lines: list[Line],
        before: Reference,
        expected: Sight,
        seen: Sight,
    ) -> Objection:
        subject, wrong = subject_of(harms, expected, seen), faults(harms, expected, seen)
        if len(lines) > 1:
            message = f"{self._cause()} give a result that neither order of them can"
            wrong = wrong or [f"answers {' and '.join(seen.words)}"]
            message += f": the target {', and '.join(wrong)}"
            return Objection("race", message, tuple(harms), subject)
        if self._moments[-1].has_died and wrong:
            message = self._after(f"the target {', and '.join(wrong)}")
            return Objection("recovery", message, tuple(harms), subject)
        objection = difference(harms, lines[0], before, expected, seen)
        if not self._disturbed:
            return objection
        kind = "race" if self._race else "recovery"
        return objection._replace(kind=kind, message=self._after(objection.message))

    def _cause(self) -> str:
        both = " and ".join(f"`{describe(line)}`" for line in self._disturbed)
        if not self._killer:
            return f"{both} at once"
        again = "is resent" if self._disturbed[0].event else "runs again"
        return f"{both} dies {self._killer.point} and {again}"

    def _after(self, message: str) -> str:
        """`message`, with the race or the crash that came before it."""
        if not self._disturbed:
            return message
        return f"{self._cause()}{'' if self._killer else ' are answered'}; then {message}"

    def _breakdown(self, error: TargetError) -> Objection:
        race, subject = self._race, error.where.rpartition("  File ")[2]
        is_racing = (
            race is not None
            and self._moments[-1].actual is None
            and len(self._moments[-1].lines) > 1
        )
        if race and is_racing and (race.has_deadlocked or (race.is_stuck and error.kind == "hang")):
            message = f"{self._cause()} deadlock: each waits for a lock that the other holds"
            return Objection("deadlock", message, (Damage.BREAKDOWN,))
        message = str(error) if is_racing else self._after(str(error))
        return Objection(error.kind, message, (Damage.BREAKDOWN,), subject)

    def _fail(self, objection: Objection, where: str = "", has_hung: bool = False) -> None:
        lines = list(self._script.lines[: self._played])
        paired = self._disturbance.line + 1 if self._race and self._disturbance else None
        lines = [line._replace(concurrent=n == paired) for n, line in enumerate(lines)]
        kinds = [each() for each in self._kinds]
        last = self._disturbed or (self._moments[-1].lines if self._moments else ())
        is_about_the_request = not self._disturbed and objection.subject != MISSED_DEADLINE
        failure = Failure(
            objection.kind,
            objection.message,
            self._script._replace(lines=tuple(lines)),
            tuple(self._moments),
            where,
            harms=objection.harms,
            subject=objection.subject,
            events=tuple(sorted(without_id(line.event or "") for line in last)),
            request_kinds=tuple(kinds[-1] if kinds and is_about_the_request else ()),
            disturbance=self._disturbance if self._disturbed else None,
            statements=tuple(self._statements()),
            doubt=self._doubt(),
            has_hung=has_hung,
        )
        self.failures.append(failure)

    def _statements(self) -> Iterator[tuple[str, ...]]:
        titles = [describe(line, fully=True) for line in self._disturbed]
        if self._race and (deeds := self._race.deeds()):
            yield from side_by_side(titles, deeds)
        elif self._killer and self._killer.point.when != "at":
            point, done = self._killer.point, self._killer.statements
            deeds = [Deed(0, statement.text, statement.place) for statement in done]
            remark = f"dies before {brief(point.text)}" if point.when == "before" else "dies"
            yield from side_by_side(
                titles, [*deeds, Deed(0, "", point.place if point.when == "before" else "", remark)]
            )

    def _doubt(self) -> str:
        if self._killer and self._killer.in_memory:
            return "this SQLite database is in memory, and is lost with its connection; use a file"
        if self._killer and self._killer.point.when == "at":
            return "no database was seen, so all that the target holds counts as stored for good"
        return self._race.doubt if self._race else ""


def _with_data(right: Expectation, seen: Sight) -> Sight:
    """With those variables that the target gives, and the actions as it names them."""
    data = right.reference.instance.data() if seen.data else {}
    given = tuple((name, data[name]) for name, _ in seen.data if name in data)
    return right.sight._replace(data=given, actions=_as_named(right.sight.actions or (), seen))


def _as_named(actions: Sequence[str], seen: Sight) -> tuple[str, ...]:
    """A target may leave out the address of the instance that ran an action."""
    ran = seen.actions or ()
    bare = (taken_apart(action)[2] for action in actions)
    return tuple(b if b in ran and a not in ran else a for a, b in zip(actions, bare, strict=True))
