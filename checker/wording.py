"""Small pieces of the sentences and YAML snippets in findings."""

import json
import re
from collections.abc import Sequence

from ..spec.model import Machine, Spec
from .finding import Repair


def listing(names: Sequence[str], most: int = 6) -> str:
    """`a`, `a and b`, `a, b and c`, or the first few and how many more."""
    shown = (
        [*names] if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    )
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def quoted(name: str) -> str:
    """`name` as YAML that reads back as the same text."""
    return name if re.fullmatch(r"[^\W\d][\w.-]*", name) else json.dumps(name, ensure_ascii=False)


def mark_event(spec: Spec, machine: Machine, event: str, advice: str, *traits: str) -> Repair:
    flags = ", ".join(f"{trait}: true" for trait in traits)
    where = f" in machine {machine.name}" if spec.is_system else ""
    return Repair(f"{advice}{where}:", f"events: {{{quoted(event)}: {{{flags}}}}}")
