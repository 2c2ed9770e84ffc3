"""Names that may begin with the address of an instance, such as `attempt[2].charged`."""

from collections.abc import Container

from ..spec.model.addresses import address_of, parts_of


def taken_apart(name: str) -> tuple[str, str, str]:
    """Its machine, its id and the rest. Without an address, the first two are empty."""
    address, found, rest = name.partition("].")
    machine, id = parts_of(address)
    return (machine, id, rest) if found and machine else ("", "", name)


def without_id(name: str) -> str:
    """As the definition has it: `attempt.charged`."""
    machine, _, rest = taken_apart(name)
    return f"{machine}.{rest}" if machine else name


def with_id(name: str, many: Container[str]) -> str:
    """For a message that shows its form: `attempt[ID].charged`, if that machine is among `many`."""
    machine, _, rest = name.partition(".")
    return f"{address_of(machine, 'ID')}.{rest}" if machine in many else name
