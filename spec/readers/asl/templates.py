"""JSON with holes that Terraform, CloudFormation or Jinja fills in."""

import re

from ...problems import LoadError, Problem
from ...tree import Node, Pairs, Scalar
from .. import json
from ..code import Code
from ..text import position_at

_HOLE = r'\$\{(?:[^{}"\n]|"[^"\n]*+"|\{[^{}\n]*+\})*+\}|\{\{[^{}\n]*+\}\}'
_PIECE = re.compile(rf'("(?:{_HOLE}|[^"\\\n]|\\.)*+"?)|({_HOLE})|(%\{{|\{{%|\$\{{)')


def parse(text: str, file: str) -> list[Node]:
    """A hole outside a string becomes a string of the same length, so that positions hold."""
    holes = []

    def inert(hole: re.Match[str]) -> str:
        return re.sub(r'["\\\t]', "'", hole[0])

    def filled(piece: re.Match[str]) -> str:
        if piece[1]:
            return re.sub(_HOLE, inert, piece[1])
        holes.append(at := position_at(text, piece.start(), file))
        if piece[3]:
            message = "the template decides here which parts the machine has"
            raise LoadError(Problem("unsupported", message, at, "check the text that it gives"))
        return f'"${inert(piece)[2:-1]}"'

    try:
        return [reading.tree for reading in json.read(_PIECE.sub(filled, text), file)]
    except LoadError as error:
        lines = {problem.position.line for problem in error.problems if problem.code == "syntax"}
        for at in (at for at in holes if not lines.isdisjoint((at.line, at.line + 1))):
            message = "this is not JSON until the placeholder here is filled in"
            fix = "let a placeholder stand for one value, or check the text that the template gives"
            raise LoadError(Problem("unsupported", message, at, fix)) from None
        raise


def is_hole(node: Node | None) -> bool:
    if isinstance(node, Pairs):
        return any(key.text.startswith("Fn::") or key.text == "Ref" for key, _ in node.pairs)
    return isinstance(node, Code) or (
        isinstance(node, Scalar) and bool(re.search(r"\A\$|\$\{|\{\{", node.text))
    )
