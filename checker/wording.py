"""Small pieces of the sentences and YAML snippets in findings."""

import json
import re
from collections.abc import Sequence


def listing(names: Sequence[str], most: int = 6) -> str:
    """`a`, `a and b`, `a, b and c`, or the first few and how many more."""
    shown = (
        [*names] if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    )
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def quoted(name: str) -> str:
    """`name` as YAML that reads back as the same text."""
    bare = re.fullmatch(r"[^\W\d][\w.-]*", name) and name.lower() not in ("null", "true", "false")
    return name if bare else json.dumps(name, ensure_ascii=False)
