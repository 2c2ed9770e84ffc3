"""Our own language as YAML, laid out as a person would: what is short stands on one line."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal

from ..model.decimals import decimal_text
from ..model.definition import Spec
from ..problems import Problem

WIDTH = 100
_SECTIONS = ("machines", "states", "actors", "events", "data", "actions", "rules", "allow", "steps")
_PLAIN = re.compile(r"[^\W\d][\w ./()<>=!+*%'-]*|\d+[a-df-np-wyz][a-z\d]*")
_WORDS = re.compile(r"(?i)null|true|false|yes|no|off")  # the last few for YAML 1.1 tools
_RAW = re.compile("[\x7f-\xa0\u2028\u2029\ufeff\ufffe\uffff]")


def write(spec: Spec) -> tuple[str, list[Problem]]:
    from .data import data  # a check writes its snippets with `flow`, and needs none of that

    return "".join(f"{line}\n" for line in block(data(spec), 0)), []


def block(value: object, indent: int) -> Iterator[str]:
    pad = " " * indent
    if isinstance(value, dict):
        for key, inner in value.items():
            head = f"{pad}{flow(key)}:"
            if len(head) > 1000:  # YAML's limit for a key without a mark
                yield f"{pad}? {flow(key)}"
                head = f"{pad}:"
            if not (inner and key in _SECTIONS and _depth(inner) > 1) and _fits(inner, len(head)):
                yield f"{head} {flow(inner)}"
            else:
                yield head
                yield from block(inner, indent + 2)
    elif isinstance(value, list):
        for item in value:
            first, *rest = [flow(item)] if _fits(item, indent + 1) else block(item, indent + 2)
            yield from (f"{pad}- {first.lstrip(' ')}", *rest)


def _fits(value: object, used: int) -> bool:
    depth = _depth(value)
    if not depth or not value:
        return True
    nests = isinstance(value, dict) and depth > 1 and (len(value) > 1 and "to" not in value)
    return depth <= 2 and not nests and used + 1 + len(flow(value)) <= WIDTH


def _depth(value: object) -> int:
    """Levels of mappings and lists. A list of plain values adds none to the mapping around it."""
    if isinstance(value, dict):
        flat = (v for v in value.values() if not (isinstance(v, list) and _depth(v) == 1))
        return 1 + max(map(_depth, flat), default=0)
    return 1 + 2 * max(map(_depth, value), default=0) if isinstance(value, list) else 0


def flow(value: object) -> str:
    """On one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(k)}: {flow(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    if isinstance(value, Decimal):
        return decimal_text(value)
    if isinstance(value, str) and _PLAIN.fullmatch(value) and not _WORDS.fullmatch(value):
        return value if value == value.strip() else json.dumps(value, ensure_ascii=False)
    return _RAW.sub(lambda c: f"\\u{ord(c[0]):04x}", json.dumps(value, ensure_ascii=False))
