"""JSON (RFC 8259) with positions, which the standard library's parser does not keep."""

import json
import re

from ..problems import Position, Problem
from ..tree import MAX_DEPTH, MAX_NODES, WORDS, Items, Node, Pairs, Reading, Scalar
from .common import MAX_DIGITS, Errors, duplicate, too_deep, too_long, too_many
from .text import half_character, is_whole, position_at

# One match takes a separator and the token after it. It never fails: the last resort is any one
# character, or the end. A string with escapes is matched only by its opening quote.
_STEP = re.compile(r'[ \t\n]*+([,:]?)[ \t\n]*+("[^"\\\x00-\x1f]*+"|[-+.\w]+|.|)', re.DOTALL)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)((?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)")
_OUTLINE = re.compile(
    r"""(["']?)\b(machines?|system|states|initial|stages|from|pipeline(?=\1\s*+:\s*+["'\w]))\1\s*:"""
    r"""|"(?:[^"\\\n]|\\.)*"?|[][{}]"""
)


def is_definition(text: str) -> bool:
    if not any(
        re.search(rf"""{key}["']?\s*:""", text) for key in ("machine", "system", "pipeline")
    ):
        return False
    depth, keys = 0, set()
    for token in _OUTLINE.finditer(text):
        if token[2] and depth == 1:
            keys.add(token[2])
        depth += (token[0] in "[{") - (token[0] in "]}")
    if keys & {"machine", "system"}:  # other programs' data has those keys too
        return bool(keys & {"machines", "states", "initial", "from"})
    return "pipeline" in keys and ("from" in keys or has_steps(text, "stages" in keys))


def has_steps(text: str, has_stages: bool) -> bool:
    """Other tools name a `pipeline` too. Ours has two of stages, steps and functions at least."""
    found = {key[1] for key in re.finditer(r"""\b(steps|function)["']?[ \t]*+:""", text)}
    return has_stages + len(found) >= 2


def read(text: str, file: str) -> list[Reading]:
    errors = Errors()
    document = Items([], Position(file, 1, 1))
    parent: Items | Pairs = document
    keys: dict[str, Scalar] = {}  # those of `parent`
    closer = ""  # the bracket that ends `parent`; the text's end does for the document
    key: Scalar | None = None  # one that waits for its value
    outer: list[tuple[Items | Pairs, dict[str, Scalar], str]] = []
    wanted = ""  # the separator that must precede the next key or value
    at = count = line = 0
    line_start = line_end = -1
    step_at, new = _STEP.match, tuple.__new__

    while step := step_at(text, at):
        separator, token = step.groups()
        start, at = step.span(2)
        if token in "]}":  # or the end of the text
            if separator or key or token != closer:
                break
            if not token:
                errors.raise_any()
                return [Reading(tree) for tree in document.items]
            parent, keys, closer = outer.pop()
            wanted = ","
            continue
        if separator != wanted or (wanted and parent is document):
            break
        while start > line_end:
            line += 1
            line_start, line_end = line_end, text.find("\n", line_end + 1)
            if line_end < 0:
                line_end = len(text)
        position = new(Position, (file, line, start - line_start))  # twice as fast as a call
        count += 1
        if count > MAX_NODES:
            raise errors.ending(too_many(position))

        node: Node
        if token[0] == '"':
            string = token[1:-1]
            if token == '"':
                string, at = _escaped(text, start, position, errors)
            node = Scalar(string, string, position)
            if key is None and closer == "}":
                if (first := keys.setdefault(string, node)) is not node:
                    errors.add(duplicate(first, node))
                key, wanted = node, ":"
                continue
        elif key is None and closer == "}":
            break
        elif token == "{":
            node = Pairs([], position)
        elif token == "[":
            node = Items([], position)
        elif token in WORDS:
            node = Scalar(WORDS[token], token, position)
        elif number := _NUMBER.fullmatch(token):
            if len(token) > MAX_DIGITS:
                raise errors.ending(too_long(position))
            node = Scalar(float(token) if number[1] else int(token), token, position)
        else:
            break

        if key and type(parent) is Pairs:
            parent.pairs.append((key, node))
        elif type(parent) is Items:
            parent.items.append(node)
        key, wanted = None, ","
        if not isinstance(node, Scalar):
            outer.append((parent, keys, closer))
            parent, keys, wanted = node, {}, ""
            closer = "}" if token == "{" else "]"
            if len(outer) > MAX_DEPTH:
                raise errors.ending(too_deep(position))

    assert step
    offset, message, fix = _explain(step, wanted, parent, closer)
    raise errors.ending(Problem("syntax", message, position_at(text, offset, file), fix))


def _escaped(text: str, start: int, position: Position, errors: Errors) -> tuple[str, int]:
    try:
        string, end = json.JSONDecoder().raw_decode(text, start)
    except json.JSONDecodeError as error:
        if "escape" in error.msg:
            message, fix = "this escape does not exist in JSON", "write a backslash as \\\\"
        elif "control" in error.msg and text[error.pos] != "\n":
            message, fix = "a string holds a control character", "escape it: a tab is \\t"
        else:
            message, fix = "a string is not closed", 'end it with ", or write a line break as \\n'
        where = position_at(text, error.pos, position.file)
        raise errors.ending(Problem("syntax", message, where, fix)) from None
    if not is_whole(string):
        raise errors.ending(half_character(position))
    return string, end


def _explain(
    step: re.Match[str], wanted: str, parent: Items | Pairs, closer: str
) -> tuple[int, str, str]:
    """Where the parser stopped, why, and what to do about it."""
    separator, token = step.groups()
    at, shown = step.start(2), token[:40]
    opened = f"the `{'{' if closer == '}' else '['}` on line {parent.position.line}"
    if token in ("/", "#"):
        return at, "JSON has no comments", "remove it, use a `description`, or write YAML"
    if token and token in "'`\u2018\u2019\u201c\u201d":
        return at, f"JSON strings cannot be quoted with {token}", 'use straight double quotes: "'
    if token.isspace() or not token.isprintable():
        return at, f"an invisible character, U+{ord(token[0]):04X}", "replace it with a space"
    if wanted and not closer:
        fix = "a JSON file holds one value: look for a bracket that closes too early"
        return step.start(1), "text follows the end of the definition", fix
    if not token and closer:
        return at, f"the file ends before {opened} is closed", f"add the missing `{closer}`"
    if separator == wanted == "," and token in "]}":
        return step.start(1), f"a trailing comma before `{token}`", "remove the comma"
    if separator and separator != wanted:
        fix = f"write `{wanted}`" if wanted else "remove it"
        return step.start(1), f"`{separator}` cannot stand here", fix
    if wanted == ":" and not separator:
        return at, "a colon is missing after the key", 'write "key": value'
    if token in "]}" and closer and wanted != ":":
        return at, f"`{token}` does not close {opened}", f"write `{closer}`"
    if wanted and not separator:
        return at, f"a comma is missing before `{shown}`", f"add `,` or the `{closer}` for {opened}"
    if closer == "}" and wanted != ":":
        return at, f"expected a key but found `{shown}`", "put each key in double quotes"
    fix = "write a text in double quotes, a number, true, false or null"
    if wanted == closer == "":
        fix = "JSON starts with `{`; if this is YAML, name it .yaml or pass `--from yaml`"
    return at, f"expected a value but found `{shown}`", fix
