"""Which column of a table holds what, and whether the table is one of moves at all."""

import re

from ..rows import CsvRow

_SYNONYMS = {  # the likeliest first
    "from": "from, source, src, current, old, previous, prev, origin, before, start, starting, "
    "present, initial, state",
    "to": "to, target, destination, dest, dst, next, new, result, resulting, after, end, ending, "
    "goes to, moves to, leads to, becomes, allowed next, valid next, can transition to, "
    "transitions to, allowed transitions, valid transitions",
    "event": "event, trigger, transition, command, input, signal, message, on, move, operation",
    "who": "who, actor, by, role, sender, triggered by, sent by, performed by, initiated by, "
    "allowed role, allowed actor, initiator, owner, party",
    "guard": "guard, condition, guard condition, precondition, cond, if, only if, when",
    "action": "action, effect, side effect, do, output",
    "valid": "valid, allowed, permitted, legal",
    "description": "description, note, comment, meaning",
}
_ROLES = {
    word: (role, rank)
    for role, words in _SYNONYMS.items()
    for rank, word in enumerate(words.split(", "))
}
_STATE = {"state", "states", "status", "statuses", "stage", "phase"}
_OF_A_MOVE = {"from", "to", "next", "transitions"}
_LIST = re.compile(r"[,;/|]| or |<br ?/?>")
_TIME = {"time", "timestamp", "ts", "date", "datetime", "at"}
_INSTANCE = {"id", "uuid", "instance", "entity", "case"}
_REMARK = re.compile(r"\([^()]*\)")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?:\d\d|\d{10}")


def columns(header: list[str]) -> dict[str, int]:
    """The column of each role that the header names."""
    ranked = []
    for index, cell in enumerate(header):
        words = _words(cell)
        name = " ".join(word for word in words if word not in _STATE and word != "name")
        name = "who" if "who" in words[:1] else name or ("state" if _STATE & {*words} else "")
        known = [_ROLES[n] for n in (name, name.removesuffix("s"), *words[:1]) if n in _ROLES]
        # Of "Trigger / event" the first word is enough, but not of "From address".
        if name in _ROLES or name.removesuffix("s") in _ROLES or (known and "/" in cell):
            role, rank = known[0]
            ranked.append((_STATE.isdisjoint(words) or name == "state", rank, index, role))
    found: dict[str, int] = {}
    for *_, index, role in sorted(ranked):
        found.setdefault(role, index)
    if "event" not in found and "action" in found:
        found["event"] = found.pop("action")
    return found


def is_header(cells: list[str]) -> bool:
    return {"from", "to"} <= columns(cells).keys()


def is_of_moves(header: CsvRow, rows: list[CsvRow]) -> bool:
    """Whether a table that nobody pointed us to is meant as a machine."""
    words = {role: _words(header.cells[index]) for role, index in columns(header.cells).items()}
    ends = {*words["from"], *words["to"]}
    says_so = (
        (_STATE & ends and ends - _STATE - {"result", "start", "end", "target", "source"})
        or _STATE & {*words["from"]} & {*words["to"]}
        or (
            {"event", "events", "trigger", "transition"} & {*words.get("event", ())}
            and ends.isdisjoint(("start", "end", "result"))
        )
        or (ends == {"from", "to"} and {"who", "actor", "role"} & {*words.get("who", ())})
    )
    if "event" not in words and ends.isdisjoint(_OF_A_MOVE) and not _leads_on(header, rows):
        return False  # such as a report's "Current state" and "Target state"
    return bool(says_so) and not _dated(header, rows) and not is_log(header, rows)


def _leads_on(header: CsvRow, rows: list[CsvRow]) -> bool:
    """Whether some row starts where another one ends."""
    roles = columns(header.cells)
    cells = (["".join(row.cells[roles[role] :][:1]) for role in ("from", "to")] for row in rows)
    moves = [(_names(source), _names(target)) for source, target in cells]
    targets = {name for before, after in moves for name in after - before}
    return not rows or any(not targets.isdisjoint(before - after) for before, after in moves)


def _names(cell: str) -> set[str]:
    return {part.strip("`* ").casefold() for part in _LIST.split(_REMARK.sub("", cell))} - {""}


def is_log(header: CsvRow, rows: list[CsvRow]) -> bool:
    """Whether the rows tell what happened to instances, and not what may happen."""
    for index, cell in enumerate(header.cells):
        words = _words(cell)
        if _INSTANCE & {*words[-1:]} and index not in columns(header.cells).values():
            ids = [value for row in rows for value in row.cells[index : index + 1] if value]
            timed = any(_TIME & {*_words(other)[-1:]} for other in header.cells)
            return timed or _dated(header, rows) or len(set(ids)) < len(ids)
    return False


def _dated(header: CsvRow, rows: list[CsvRow]) -> bool:
    return bool(rows) and any(
        _DATE.match(cell) and {*_TIME, "when", "from", "start", "created"} & {*_words(name)}
        for name, cell in zip(header.cells, rows[0].cells, strict=False)
    )


def _words(cell: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(_REMARK.sub("", cell[:100]))]
