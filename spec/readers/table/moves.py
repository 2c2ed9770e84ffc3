"""What the rows of a table of moves mean."""

import re
from collections.abc import Iterable
from itertools import islice, product

from ...dialect import NotationRules
from ...problems import LoadError, Position, Problem
from ...tree import Reading, named
from ..common import MAX_MOVES, Errors
from ..flat import Flat, FlatMove
from ..rows import CsvRow
from ..sketches import SketchedState, SketchGraph, excuses_of
from .columns import columns

START, END = "(start)", "(end)"

_NOTHING = re.compile(r"[-\u2013\u2014\u2205]*|n/a|\(none\)|\(n/a\)", re.IGNORECASE)
_START = re.compile(r"\[\*\]|[(\[](?:start|initial|init|new|create|created)[)\]]", re.IGNORECASE)
_END = re.compile(r"\[\*\]|[(\[](?:end|final|terminal)(?: state)?[)\]]", re.IGNORECASE)
_NO_MORE = re.compile(
    r"(?:[*_]?none[*_]?|[-\u2013\u2014]) \((?:end|final|terminal)(?: state)?\)", re.IGNORECASE
)
_FORBIDDEN = re.compile(r"[\u274c\u2716-\u2718\u26d4]|(?:no|false|never)(?:$| \()", re.IGNORECASE)
_ARROW = re.compile(r"\A(?:\u2192|\u21d2|--?>|=>) ?")
_REMARK = re.compile(r"([^()]+) \([^()]*\)")
_STAYS = re.compile(r"\(?(?:same|same state|unchanged|no change|stay|stays)\)?", re.IGNORECASE)
_ANY = re.compile(
    r"\(?(?:\*|any|all)(?: other| active| non-?final| non-?terminal)?(?: states?| status)?"
    r"(?: (?:except|but) ([^()]+))?\)?",
    re.IGNORECASE,
)
_MARK = re.compile(r"(.+) \((?:(initial|start)|final|terminal|end)\)", re.IGNORECASE)
_ANYBODY = ("*", "any", "anyone", "anybody", "all", "everyone")
_MARKUP = re.compile(r"`|\*\*(?=\S)|(?<=\S)\*\*|\\(?=[_*\[\]])")
_BREAK = re.compile(r"<br ?/?>|\n", re.IGNORECASE)
_BETWEEN = r"\([^()]*\)|([,;|]| or | / {})"  # what stands in brackets is not split
_STATES = re.compile(_BETWEEN.format(""), re.IGNORECASE)
_SENDERS = re.compile(_BETWEEN.format("|/| and | & "), re.IGNORECASE)
_ACTIONS = re.compile(r"\([^()]*\)|([,;])")
_NEGATED = re.compile(r"(?:not |!)(\w+)", re.IGNORECASE)

Cells = dict[str, str]


def machine(
    name: str, file: str, header: CsvRow, rows: Iterable[CsvRow], is_prose: bool
) -> Reading:
    """`is_prose`: the table stands in a page, for people to read."""
    table = _TableReader(Flat(name, Position(file, header.line, 1)), is_prose)
    roles, kept = columns(header.cells), []
    for row in islice(rows, MAX_MOVES + 1):
        at = Position(file, row.line, 1)
        cells = {role: _clean(role, row.cells[i : i + 1]) for role, i in roles.items()}
        is_caption = sum(map(bool, row.cells)) == 1 and not cells["to"]
        if row.cells[0].startswith("# ") or is_caption:
            message = "a comment, or a row with only one cell filled, is not read as a move"
            table.flat.note("skipped", at, message, "if it is a move, fill in `from` and `to`")
        elif any(row.cells[len(header.cells) :]):
            fix = 'put a cell that holds the separator in quotes: "a, b"; in Markdown write \\|'
            table.errors.add(Problem("syntax", "the row has more cells than the header", at, fix))
        elif _FORBIDDEN.match(cells.get("valid", "")):
            message = "a row that is marked as not allowed is not read as a move"
            table.flat.note("forbidden", at, message, "to have it checked, add it under `illegal`")
        else:
            kept.append((at, cells))
        table.spend(1, at)
    reading = table.reading(kept)
    if not is_prose:
        return reading
    return reading._replace(dialect=NotationRules(excuses=tuple(excuses_of(table.sketch()))))


class _TableReader:
    def __init__(self, flat: Flat, is_prose: bool) -> None:
        self.flat, self.errors = flat, Errors()
        self.unclear = (
            "unsupported" if is_prose else "syntax"
        )  # a person may still make sense of it
        self.spellings: dict[str, str] = {}
        self.whole: set[str] = set()  # the names that fill a cell alone
        self.sources: set[str] = set()  # those of them under `from`
        self.starts: dict[str, None] = {}
        self.ends: set[str] = set()
        self.size = 0

    def spend(self, moves: int, at: Position) -> None:
        self.size += moves
        if self.size > MAX_MOVES:
            message = f"the table has more than {MAX_MOVES:,} moves"
            raise LoadError(Problem("too-large", message, at, "split it into several machines"))

    def reading(self, rows: list[tuple[Position, Cells]]) -> Reading:
        flat = self.flat
        self.whole = {cells[role].casefold() for _, cells in rows for role in ("from", "to")}
        self.sources = {cells["from"].casefold() for _, cells in rows}
        parsed, everywhere = [], []
        above = ""
        for at, cells in rows:
            above = cells["from"] or above  # a merged cell is saved in its first row only
            if not above:
                message = "a row with no `from` state, and none above it, is taken to be a start"
                flat.note("blank", at, message, "write `[*]` for a start, or name the state")
            wildcard = _ANY.fullmatch(above)
            starts = _NOTHING.fullmatch(above) or _START.fullmatch(above)
            sources = [] if wildcard else [START] if starts else self.states(above, at)
            targets = self.targets(cells, sources, at)
            if wildcard:
                everywhere.append((at, cells, wildcard[1] or "", targets))
            elif targets:
                parsed.append((at, cells, sources, targets))
                if starts:
                    self.starts |= dict.fromkeys(filter(None, targets))
        if len(self.starts) > 1:
            flat.states[START], flat.marks[START] = flat.position, {"synthetic": True}
        for at, cells, sources, targets in parsed:
            self.add(at, cells, [s for s in sources if s in flat.states], targets)
        if len(self.starts) > 1:
            entered = {move.target for move in flat.moves if move.source == START}
            for state in (state for state in self.starts if state not in entered):
                self.add(flat.states[state], {}, [START], [state])
        self.add_wildcards(everywhere)
        if not flat.moves and not self.errors.found:
            fix = "add a row for each move below the header"
            self.errors.add(Problem(self.unclear, "the table has no moves", flat.position, fix))
        self.errors.raise_any()
        self.settle_choices()
        if self.ends:
            self.mark_ends()
        if not self.starts:
            return flat.reading(flat.guess_start("to choose, add a row from `[*]` to the state"))
        return flat.reading(START if len(self.starts) > 1 else next(iter(self.starts)))

    def sketch(self) -> SketchGraph:
        """Call it after `reading`."""
        flat = self.flat
        finals = (name for name, marks in flat.marks.items() if marks.get("final"))
        return SketchGraph(
            states={name: SketchedState(name, name) for name in flat.states},
            arrows=[(move.source, move.target) for move in flat.moves if move.target],
            starts=[*self.starts],
            ends={name: name for name in finals},
        )

    def states(self, cell: str, at: Position) -> list[str]:
        names: list[str] = []
        for part in (_ARROW.sub("", part) for part in _split(cell, _STATES)):
            halves = [half.strip() for half in part.split("/")]
            apart = all(halves) and any(half.casefold() in self.whole for half in halves)
            names += filter(None, halves if apart else [part])
        if not names:
            self.errors.add(Problem(self.unclear, f"`{cell}` names no state", at, "write its name"))
        names[1:] = [self.written_out(name, names[0], at) for name in names[1:]]
        return list(dict.fromkeys(self.state(name, at) for name in names))

    def written_out(self, name: str, first: str, at: Position) -> str:
        """In `PAID_CARD / CASH`, the second name may borrow the start of the first."""
        longer = f"{first.rpartition('_')[0]}_{name}"
        if name.casefold() in self.whole or longer.casefold() not in self.whole:
            return name
        self.flat.note("short", at, f"`{name}` is read as `{longer}`", "write it out")
        return longer

    def state(self, text: str, at: Position) -> str:
        mark = _MARK.fullmatch(text)
        text = mark[1] if mark else text
        remark = None if text.casefold() in self.sources else _REMARK.fullmatch(text)
        if remark and remark[1].casefold() in self.sources:
            self.flat.note("remark", at, f"`{text}` is read as `{remark[1]}`", "drop the remark")
            text = remark[1]
        name = self.spellings.setdefault(text.casefold(), text)
        if name != text:
            self.flat.note("case", at, f"`{text}` is read as `{name}`", "spell it one way")
        self.flat.states.setdefault(name, at)
        if mark and mark[2]:
            self.starts[name] = None
        elif mark:
            self.ends.add(name)
        return name

    def targets(self, cells: Cells, sources: list[str], at: Position) -> list[str | None]:
        cell = cells["to"]
        is_none = cell.lower() == "none" and "none" not in self.sources and not cells.get("event")
        cell = "[*]" if is_none or _NO_MORE.fullmatch(cell) else cell
        if _END.fullmatch(cell) or _NOTHING.fullmatch(cell):
            if _NOTHING.fullmatch(cells.get("event", "")):
                self.ends.update(sources)
                return []
            if _END.fullmatch(cell):
                self.flat.marks[END] = {"synthetic": True}
                return [self.state(END, at)]
            if not cell:
                fix = "name the next state (in each row, if cells are merged), or write `-` to stay"
                self.errors.add(Problem(self.unclear, "the row has no `to` state", at, fix))
            return [None]
        return [None] if _STAYS.fullmatch(cell) else [*self.states(cell, at)]

    def add(
        self, at: Position, cells: Cells, sources: list[str], targets: list[str | None]
    ) -> None:
        given = {role: cell for role, cell in cells.items() if not _NOTHING.fullmatch(cell)}
        by = _split(given.get("who", ""), _SENDERS)
        by = () if any(sender.lower() in _ANYBODY for sender in by) else by
        do = _split(given.get("action", ""), _ACTIONS)
        when = self.guard(given.get("guard", ""))
        self.spend(max(0, len(sources) * len(targets) * (1 + len(by + do) // 10) - 1), at)
        for source, target in product(sources, targets):
            if not (name := given.get("event")):
                name = f"to_{target or source}"
                message = f"a move without an event is named after its target, such as `{name}`"
                self.flat.note("event", at, message, "fill in an `event` column to name it")
            event, about = named(name, at), given.get("description", "")
            self.flat.moves.append(FlatMove(source, event, target, by, when, do, about))

    def add_wildcards(self, rows: list[tuple[Position, Cells, str, list[str | None]]]) -> None:
        moves = self.flat.moves
        busy = dict.fromkeys(m.source for m in moves if m.target and m.source != START)
        own = {(m.source, m.event.text) for m in moves if not m.when and not m.by}
        for at, cells, excepted, targets in rows:
            self.spend(len(busy), at)
            left_out = {*targets, *self.ends, *(self.states(excepted, at) if excepted else ())}
            sources = [s for s in busy if s not in left_out and (s, cells.get("event")) not in own]
            message = "a move from any state leaves out its own target and the states that end"
            self.flat.note("any", at, message, "list the states to choose otherwise")
            self.add(at, cells, sources, targets)

    def guard(self, text: str) -> str:
        text = text[1:-1].strip() if text.startswith("[") and text.endswith("]") else text
        if text.lower() in ("", "else", "otherwise", "always", "none"):
            return ""
        negated = _NEGATED.fullmatch(text)
        return ("not " if negated else "") + self.flat.guards.name(negated[1] if negated else text)

    def settle_choices(self) -> None:
        """Rows have no order of choice, so none may hide another."""
        flat = self.flat
        unique = {(m.source, m.event.text, m.target, m.by, m.when, m.do): m for m in flat.moves}
        later: dict[tuple[str, str, str], set[str]] = {}  # the senders of the rows below
        moves = []
        for move in reversed(unique.values()):
            event, by = move.event.text, move.by or ("*",)
            senders = later.setdefault((move.source, event, move.when), set())
            when = move.when
            if senders and ("*" in senders or not move.by or not senders.isdisjoint(by)):
                text = f"{event} leads to {move.target or move.source}"
                guard = flat.guards.name(f"{text} (line {move.event.position.line})", text)
                when = f"{when} and {guard}" if when else guard
                message = f"`{event}` has several moves in `{move.source}`, and any may be taken"
                flat.note("choice", move.event.position, message, "add a `guard` column to decide")
            senders.update(by)
            moves.append(move._replace(when=when))
        moves.reverse()
        flat.moves = sorted(moves, key=lambda move: not move.when)

    def mark_ends(self) -> None:
        """A table that marks one end need not mark all: no move out says as much."""
        left = {m.source for m in self.flat.moves if m.target not in (None, m.source)}
        for state in self.flat.states:
            if state in self.ends or state not in left:
                self.flat.marks.setdefault(state, {})["final"] = True


def _clean(role: str, cell: list[str]) -> str:
    lines = (" ".join(line.split()) for line in _BREAK.split(_MARKUP.sub("", "".join(cell))))
    text = (", " if role in ("from", "to", "who", "action") else " ").join(filter(None, lines))
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] in "*_" else text


def _split(cell: str, between: re.Pattern[str]) -> tuple[str, ...]:
    marked = between.sub(lambda found: "\n" if found[1] else found[0], cell)
    return tuple(dict.fromkeys(filter(None, map(str.strip, marked.split("\n")))))
