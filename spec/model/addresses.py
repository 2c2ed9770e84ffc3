"""How one instance of a `many` machine is named: `attempt[2]`."""

import re

EVERY = "*"  # in place of an id, where instances are not told apart
MAX_ID = 128
ID_RULE = f"an id has 1 to {MAX_ID} ASCII letters, digits and the signs _ - . : @ + ="
_ID = re.compile(rf"[A-Za-z0-9_.:@+=-]{{1,{MAX_ID}}}")


def address_of(machine: str, id: object) -> str:
    return f"{machine}[{id}]"


def parts_of(address: str) -> tuple[str, str]:
    """Its machine and its id."""
    machine, _, rest = address.rpartition("[")
    return machine, rest.removesuffix("]")


def is_safe_id(id: str) -> bool:
    return bool(_ID.fullmatch(id))


def number_of(id: str) -> int:
    """0 for an id that no spawn will ever come to."""
    return int(id) if id.isdecimal() and len(id) < 19 else 0
