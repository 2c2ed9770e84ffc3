"""What the readers that parse with tree-sitter have in common."""

from collections.abc import Callable

from tree_sitter import Node

from ..problems import LoadError, Position, Problem

Syntax = Node  # which is not a node of our own trees


def source(node: Syntax | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def parts(node: Syntax | None) -> list[Syntax]:
    return [part for part in node.named_children if part.type != "comment"] if node else []


def check_syntax(node: Syntax, at: Callable[[Syntax], Position]) -> None:
    """Refuse a node with a syntax error. Errors elsewhere in the file do not matter."""
    if not node.has_error:
        return
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    message = f"cannot read the code from `{source(node).partition(chr(10))[0][:40]}` on"
    if node.is_missing:
        message = f"`{node.type}` is missing"
    fix = "look for a missing comma, quote or bracket"
    raise LoadError(Problem("syntax", message, at(node), fix))
