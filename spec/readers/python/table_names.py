"""What the name of a dict, and the text around it, say of whether it is a table of moves."""

import re
from functools import cache

STATUS = r"stat(?:e|us)(?:e?s)?|phases?|stages?|estados?"
_MOVES = r"allowed|valid|legal|permitted|next|moves|flow|workflow|pipeline|graph|changes|successors"
_TRANSITIONS = r"transitions?|transi[cç](?:ao|oes|ões|ion|iones)|transizioni"
_SAYS_SO = re.compile(rf"\b(?:{_TRANSITIONS}|fsm|lifecycle|state ?machine)\b")
_HINTS = re.compile(rf"(?=.*\b(?:{STATUS})\b).*\b(?:{_MOVES})\b.*|(?:(?:{_MOVES}|table|map) ?)+")
_SAYS_NOT = re.compile(
    r"\b(?:invalid|illegal|forbidden|disallowed|ignored|blocked|denied|prohibited|restricted|prev"
    r"|backwards?"
    r"|previous|reversed?|inverse|predecessors?|sources?|(?<!transitions )from|prerequisites?"
    r"|required?|requires|expected|roles?|permissions?|fields?|actions?|events?|labels?|probs?"
    r"|probabilit\w+|depend\w+|deps|groups?|alias\w*|equivalent|compatible|conflicts?)\b"
)
_PARTIAL = re.compile(
    r"\b(?:auto|automatic|manual|admin|staff|extra|additional|forced?|rollback|recovery|retry)\b"
)
_PLAINLY = re.compile(
    rf"(?=.*\b(?:allowed|valid|legal|permitted|{STATUS})\b).*\b(?:transitions|next stat(?:e|use)s)$"
)
_LOOKUP = re.compile(
    r"(?:in|return) (?:\w++\.)?(\w++)(?:\[|\.get\()[\w.]*?stat(?:e|us)(?:\.value)?[],)]"
)
_ROW = re.compile(r""":\s*+(?:frozenset\(\s*+|set\(\s*+)?[\[{(]\s*+([\w."']++)\s*+[],})]""")
_KEY = re.compile(r"""[\w."']+\Z""")
_SPEAKS = re.compile(rf"(?i){_TRANSITIONS}|переход|流转|迁移|遷移|전이")


def says_so(name: str) -> bool:
    return bool(_SAYS_SO.search(_words(name)))


def says_not(name: str) -> bool:
    return bool(_SAYS_NOT.search(_words(name)))


def says_so_plainly(name: str) -> bool:
    """So plainly that it is listed as not read, if it is of no known form."""
    return bool(_PLAINLY.match(_words(name)))


def says_it_is_a_part(name: str) -> bool:
    return bool(_PARTIAL.search(_words(name)))


@cache
def is_named_so(name: str) -> bool:
    return (says_so(name) or bool(_HINTS.fullmatch(_words(name)))) and not says_not(name)


def looked_up(text: str) -> set[str]:
    """The names that are indexed with a status, as in `new not in ORDER_STATES[self.state]`."""
    return {name for name in _LOOKUP.findall(text) if not says_not(name)}


def speaks_of_moves(text: str) -> bool:
    return bool(_SPEAKS.search(text))


def has_the_shape(text: str) -> bool:
    """Whether some keys in the text lead to collections that begin with other such keys."""
    leads = ((text[max(row.start() - 80, 0) : row.start()], row[1]) for row in _ROW.finditer(text))
    rows = [(key[0], first) for lead, first in leads if (key := _KEY.search(lead))]
    keys = {key for key, _ in rows}
    onward = [key for key, first in rows if first in keys and first != key]
    return bool(onward) and (
        bool(re.search(f"(?i){STATUS}", " ".join(onward))) or speaks_of_moves(text)
    )


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_+", " ", name).lower().strip()
