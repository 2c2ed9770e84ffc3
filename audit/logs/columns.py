"""Which column of a log plays which role. Two that fit equally well are never chosen between."""

import re
from collections.abc import Mapping, Sequence

from ...spec.model.definition import Spec
from ...spec.problems import LoadError, Position, Problem, listing, suggest

FLAGS = {
    "from": "--from-column",
    **{
        role: f"--{role}" for role in ("to", "event", "by", "time", "key", "machine", "child", "id")
    },
}
_STATE = "(state|status|stage|step|phase|value)(name|code)?"
_WHO = "actor|sender|role|who|initiator"
_DONE = "changed|created|updated|modified|performed|triggered|sent|made|done|initiated"
# For each role, patterns for a name in lower case without punctuation, the likeliest first.
_USUAL = {
    "from": (
        (
            f"from|(from|old|prev|previous|prior|source|src|before){_STATE}"
            f"|{_STATE}(from|old|before|prev|previous)"
        ),
        "old|prev|previous|before",
    ),
    "to": (
        f"to|(to|new|next|target|dest|destination|after){_STATE}|{_STATE}(to|new|after)",
        "(current|OWN)?(state|status)(name)?",
        "new|next|after|target|dest|dst|destination|stage|phase",
    ),
    "event": (
        "event(name|type)?|OWNevent",
        "(trigger|transition|action|command|activity|operation)(name|type)?|messagetype",
    ),
    "by": (
        f"({_WHO})(type|role|kind)|userrole",
        f"by|({_WHO})(name)?|({_DONE})by",
        "user(name|type)?|actorid",
    ),
    "time": (
        (
            "(event)?(time|timestamp|datetime|ts)(utc|ms)?|at|when"
            "|(occurred|changed|transitioned|happened)(at|on)?"
        ),
        (
            "(created|updated|modified|inserted|recorded|logged|received|entered)(at|on|date|time)?"
            "|(event|change)?date|epoch(ms|seconds)?|t"
        ),
        ".*(timestamp|time|date).*",
    ),
    "key": ("(idempotency|request|dedup|dedupe)key", "(request|message|msg|event)id", "key"),
    "machine": ("(state)?machine(name)?", "(entity|aggregate)type"),
    "child": ("MANY(id|uuid|no|number|ref|reference)", "child(id)?"),
    "id": (
        "OWN(id|uuid|no|number|ref|reference)",
        "(instance|entity|aggregate|object|case|subject)id|OWN|instance",
    ),
}
_ANY_ID = re.compile(r"(?i:(^|[\W_])(id|uuid|no|number|ref|reference)\W?)$|[a-z](Id|ID)$")
_NOT_THE_INSTANCE = re.compile("(user|actor|row|log|trace|span|request|message|event|history)id")
_MEANS = {
    "from": "old state",
    "to": "new state",
    "by": "sender",
    "id": "instance's id",
    "child": "id of an instance of a `many` machine",
}


def _bare(name: str) -> str:
    return re.sub(r"[\W_]+", "", name[:200]).casefold()


class Columns:
    def __init__(self, spec: Spec, named: Mapping[str, str]) -> None:
        self.named = named
        names = (spec.name, *spec.machines)
        words = {_bare(w) for name in names for w in (name, *re.split(r"[\W_]", name))} - {""}
        own = f"({'|'.join(sorted(words))})"
        many = "|".join(_bare(name) for name, machine in spec.machines.items() if machine.many)
        self._usual = {
            role: [re.compile(p.replace("OWN", own).replace("MANY", f"({many})")) for p in patterns]
            for role, patterns in _USUAL.items()
            if {"machine": spec.is_system, "child": many}.get(role, True)
        }

    def is_header(self, cells: Sequence[str]) -> bool:
        roles = [role for role in FLAGS if self._fitting(role, cells)]
        return len(cells) > 1 and len(roles) > 1 and ("to" in roles or "event" in roles)

    def choose(self, header: Sequence[str], where: Position) -> dict[str, str]:
        """The column for each role that has one. `date` is a day whose hour is in `time`."""
        found: dict[str, str] = {}
        for role in sorted(FLAGS, key=lambda role: role not in self.named):
            free = [name for name in header if name not in found.values()]
            fitting = self._fitting(role, free)
            if len(fitting) > 1:
                names = listing([f"`{name}`" for name in fitting])
                message = f"the columns {names} could each be the {_MEANS.get(role, role)}"
                fix = f'choose one, as in {FLAGS[role]} "{fitting[0]}"'
                fix = "rename one of them" if len(set(fitting)) == 1 else fix
                raise LoadError(Problem("syntax", message, where, fix))
            if fitting:
                found[role] = fitting[0]
        if "id" not in found and "child" in found and "child" not in self.named:
            found["id"] = found.pop("child")  # it is a log of that machine alone
        # Alone, `source` is more often where a request came from.
        sources = [name for name in header if _bare(name) in ("source", "src")]
        paired = _bare(found.get("to", "")) in ("target", "dest", "dst", "destination")
        if paired and "from" not in self.named and sources and sources[0] not in found.values():
            found.setdefault("from", sources[0])
        days = [name for name in header if _bare(name) in ("date", "day", "eventdate")]
        if days and "time" in found and days[0] not in found.values():
            found["date"] = days[0]
        return found

    def require(self, found: Mapping[str, str], header: Sequence[str], where: Position) -> None:
        for role, name in self.named.items():
            if name and role not in found:
                message = f"{FLAGS[role]} names the column `{name}`, which the log does not have"
                raise LoadError(Problem("syntax", message, where, suggest(name, header)))
        among = f"; the log has {listing([f'`{name}`' for name in header if name], 12)}"
        if "to" not in found and "event" not in found:
            message = "no column is known to hold the new state or the event"
            raise LoadError(Problem("syntax", message, where, f"give --to or --event{among}"))
        if "id" not in found:
            message = "no column is known to hold the instance's id"
            raise LoadError(Problem("syntax", message, where, f"name it with --id{among}"))

    def _fitting(self, role: str, header: Sequence[str]) -> list[str]:
        if role in self.named:
            wanted = self.named[role]
            exact = [name for name in header if name == wanted]
            return (exact or [n for n in header if _bare(n) == _bare(wanted)]) if wanted else []
        for pattern in self._usual.get(role, ()):
            for parts in (0, 2, 1):  # a nested field goes by its path, or else by the end of it
                tails = ((name, "".join(name.split(".")[-parts:])) for name in header)
                if fitting := [name for name, tail in tails if pattern.fullmatch(_bare(tail))]:
                    return fitting
        ids = [name for name in header if role == "id" and _ANY_ID.search(name[-20:])]
        return [name for name in ids if not _NOT_THE_INSTANCE.fullmatch(_bare(name))]
