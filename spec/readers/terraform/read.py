"""Finds the Step Functions machines of a `.tf` file: in a heredoc, `jsonencode` or a template."""

import re
from collections.abc import Iterator
from functools import partial

from ...problems import LoadError, Position, Problem
from ...tree import Pairs, Reading
from ..asl.states import machine
from ..common import apart, brief
from ..flat import undotted_name
from ..project import Project
from ..syntax import source
from .values import HclBlock, TerraformModule, Written

_RESOURCES = ("aws_sfn_state_machine", "awscc_stepfunctions_state_machine")
_OPENING = re.compile(rf'(?m)^[ \t]*resource\s+"?(?:{"|".join(_RESOURCES)})\b')


def is_definition(text: str, file: str, project: Project) -> bool:
    return bool(_machines(text, file, project))


def read(text: str, file: str, project: Project) -> list[Reading]:
    if readings := _machines(text, file, project):
        return readings
    message = "the file holds no Step Functions machine"
    fix = "name the file with the resource `aws_sfn_state_machine`"
    raise LoadError(Problem("syntax", message, Position(file, 1, 1), fix))


def _machines(text: str, file: str, project: Project) -> list[Reading]:
    module, readings = TerraformModule(text, file, project), []
    for block in module.blocks:
        if _is_a_machine(block) and block.labels[3:] and block.whole.file == file:
            module.value(block.whole)  # a fault in it has been taken for labels: this says where
        for written in _definitions(block):
            name, is_needed = block.labels[-1], _is_a_machine(block)
            found = apart(name, written.at, partial(_read, module, written, name, is_needed))
            if written.file == file:
                readings += found
    # Such as those in a map that a `for_each` goes through.
    for name, written in _unused(module, module.roots[file], undotted_name(file)):
        readings += apart(name, written.at, partial(_read, module, written, name, False))
    if not readings and module.roots[file].node.has_error and _OPENING.search(text):
        module.value(module.roots[file])  # which says where the fault is
    return readings


def _is_a_machine(block: HclBlock) -> bool:
    if block.labels[0] == "module" and (origin := block.attributes.get("source")):
        return "step-functions/aws" in source(origin.node)
    return block.labels[0] == "resource" and any(kind in block.labels for kind in _RESOURCES)


def _definitions(block: HclBlock) -> list[Written]:
    if not (_is_a_machine(block) or block.labels[0] == "module"):
        return []
    names = r"\w*definition(?:_(?:string|json|content))?"
    return [value for name, value in block.attributes.items() if re.fullmatch(names, name)]


def _read(
    module: TerraformModule, written: Written, name: str, is_needed: bool
) -> Iterator[Reading]:
    try:
        found = module.value(written)
    except LoadError as error:
        if is_needed or any(problem.position.file != written.file for problem in error.problems):
            raise
        if "StartAt" in source(written.node):
            raise
        return
    if isinstance(found, Pairs) and (found.get("StartAt") or found.get("States")):
        yield machine(name, found)
    elif is_needed:
        shown = brief(source(written.node))
        message = f"the definition of `{name}` is known only when Terraform runs: `{shown}`"
        fix = "check the file that holds it, or save what `terraform console` gives as a .json file"
        raise LoadError(Problem("unsupported", message, written.at, fix))


def _unused(module: TerraformModule, root: Written, name: str) -> Iterator[tuple[str, Written]]:
    stack = [(name, root)]
    while stack:
        name, written = stack.pop()
        kind, inner = written.node.type, written.inner()
        if b"StartAt" not in (written.node.text or b""):
            continue
        keys = (source(part.inner()[0].node).strip('"') for part in inner if part.inner())
        if kind == "heredoc_template" or (kind == "object" and "StartAt" in keys):
            if written.at not in module.visited:
                yield name, written
            continue
        if kind in ("attribute", "object_elem"):
            key = source(inner[0].node).strip('"')
            name = name if key in ("definition", "default") else key
        stack += [(name, part) for part in reversed(inner)]
