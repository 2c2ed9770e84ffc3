"""PlantUML's state diagrams, after the commands of its `statediagram` package."""

import re
from functools import partial

from ...problems import LoadError, Position, Problem
from ...tree import Reading
from ..common import apart, file_name
from .drawing import OUR_LABELS, Diagram, DrawnBox, SourceLine, check_size, lines_of, named_apart
from .plantuml_source import statements
from .tree import reading

_NAME = r'(?:"[^"]++"|\w(?:\w|[^\x00-\x7f\s]|\.(?!\.))*+)'  # `\w` leaves out combining marks
_END = rf"(\[\*\]|\[H\*?\]|==++\w++==++|{_NAME}(?:\[H\*?\])?)(?:\s*+<<([^<>]*+)>>)?(?:\s*+#\w++)?"
_SHAFT = r"-++(?:\[[^\]]*+\])?(?:left|right|up|down|le?|ri?|u|do?)?(?:\[[^\]]*+\])?-*+"
_BACK = r"-*+(?:\[[^\]]*+\])?(?:(?:left|right|up|down|le?|ri?|u|do?)(?=[-\[]))?(?:\[[^\]]*+\])?-*+"
_ARROW = re.compile(
    rf"(?i){_END}\s*+(x?{_SHAFT}>(?:o\s)?|(?:o)?<(?=[-\[]){_BACK}(?:x\s)?)\s*+{_END}\s*+(?::(.*))?"
)
_STATE = re.compile(
    rf"(?i)(state|frame)\s++({_NAME})(?:\s++as\s++({_NAME}))?"
    r"((?:\s*+(?:<<[^<>]*+>>|\[\[[^\]]*+\]\]|\$\w++|##?(?:\[\w++\])?(?:[\w#;.|/\\-]|:(?=[\w#]))*+))*+)"
    r"\s*+(?:(\{|begin)\s*+(\})?|:(.*))?"
)
_DETAIL = re.compile(rf"({_NAME})\s*+:(.*)")
_NOTE = re.compile(r'(?i)note\s++"[^"]*+"\s++as\s++([\w.]++)')
_LOOKS = re.compile(
    r"(?i)(?:skinparam|skin|hide|show|remove|restore|scale|[rh]?note|legend|caption|header|footer"
    r"|(?:left|right|center)\s++(?:header|footer)|left to right|top to bottom|set|url|sprite|page"
    r"|newpage|rotate|mainframe|minwidth|allow_?mixing)\b|<style>"
)
_SIGN = re.compile(r'(?i)\[\*\]\s*+-|.*?>\s*+\[\*\]|state\s++["\w]|hide empty description')
_OTHER = re.compile(
    r"(?i)(?:participant|actor|boundary|class|interface|enum|entity|component|usecase|object"
    r'|robust|concise)\s++["\w:(]|start$|:.*;$'
)
_KINDS = {
    "fork": "fork", "join": "join", "history": "shallow", "history*": "deep",
    **dict.fromkeys(("choice", "junction", "entrypoint", "exitpoint", "inputpin", "outputpin",
                     "expansioninput", "expansionoutput"), "choice"),
}  # fmt: skip


def is_definition(text: str) -> bool:
    return is_diagram(lines_of(text, ""))


def is_diagram(lines: list[SourceLine]) -> bool:
    return bool(_state_diagrams(lines))


def read(text: str, file: str) -> list[Reading]:
    if readings := read_lines(lines_of(text, file), file_name(file)):
        return named_apart(readings)
    fix = "PlantUML takes a diagram for one when it has `[*] --> NAME` or `state NAME`"
    raise LoadError(Problem("syntax", "there is no state diagram here", Position(file, 1, 1), fix))


def read_lines(lines: list[SourceLine], name: str) -> list[Reading]:
    check_size(lines)
    readings = []
    for block in _state_diagrams(lines):
        opened = block[0].text.lower().startswith("@startuml")
        given = re.sub(r"^\(id=|\)$", "", block[0].text[9:].strip()).strip('"') if opened else ""
        read_block = partial(_diagram, block, opened, given or name)
        readings += apart(given or name, block[0].position, read_block)
    return readings


def _diagram(block: list[SourceLine], opened: bool, name: str) -> list[Reading]:
    ours = any(text.lstrip("' ").startswith(OUR_LABELS) for text, _ in block if text[0] == "'")
    parser = _PlantUmlParser(Diagram(block[0].position, ours=ours))
    for line, conditional in statements(block[1:] if opened else block, parser.diagram):
        parser.statement(line, conditional)
    return [reading(parser.diagram, name)]


def _state_diagrams(lines: list[SourceLine]) -> list[list[SourceLine]]:
    """The lines of each, from its `@startuml` on. A lone diagram may do without that."""
    inside = not any(text.lower().startswith("@start") for text, _ in lines)
    blocks: list[list[SourceLine]] = [[]]
    for line in lines:
        if line.text.lower().startswith(("@start", "@end")):
            inside = line.text.lower().startswith("@startuml")
            blocks.append([])
        if inside:
            blocks[-1].append(line)
    return [block for block in blocks if block and _has_states(block)]


def _has_states(block: list[SourceLine]) -> bool:
    try:
        texts = [line.text for line, _ in statements(block, Diagram(Position(""), ours=False))]
    except LoadError:
        texts = []
    other = any(_OTHER.match(text) for text in texts)
    if not other:  # a note that is never closed must not hide a diagram
        texts = texts if any(map(_SIGN.match, texts)) else [t for t, _ in block if t[:3] == "[*]"]
    return any(_SIGN.match(text) and (not other or text[:3] == "[*]") for text in texts)


def _words(text: str) -> list[str]:
    def character(found: re.Match[str]) -> str:
        code = int(found[1], 16)
        return found[0] if not code or 0xD800 <= code <= 0xDFFF else chr(code)

    lines = (re.sub(r"<U\+([0-9A-Fa-f]{4,5})>", character, x) for x in re.split(r"\\[nlr]", text))
    return [line.strip() for line in lines if line.strip()]


class _PlantUmlParser:
    def __init__(self, diagram: Diagram) -> None:
        self.diagram, self.position = diagram, diagram.root.position
        self.notes: set[str] = set()
        self.declared: DrawnBox | None = None  # what a `{` on the next line would open

    def statement(self, line: SourceLine, conditional: bool) -> None:
        diagram = self.diagram
        text, position = line
        self.position = position
        declared, self.declared = self.declared, None
        if conditional and (_ARROW.fullmatch(text) or _STATE.fullmatch(text)):
            message = "a state or an arrow depends on `!if` or on a loop of the preprocessor"
            diagram.error(
                position, message, "check the output of `plantuml -preproc`", "unsupported"
            )
        elif arrow := _ARROW.fullmatch(text):
            self.arrow(arrow)
        elif state := _STATE.fullmatch(text):
            self.state(state)
        elif text == "{" and declared:
            diagram.enter(declared)
        elif re.fullmatch(r"(?i)together\s*+\{", text):
            diagram.enter(diagram.open[-1])
        elif re.fullmatch(r"(?i)\}|end\s?state", text):
            diagram.leave(position)
        elif re.fullmatch(r"--++|\|\|++", text):
            diagram.divide(position)
        elif title := re.fullmatch(r"(?i)title(?:\s*+:|\s)(.*)", text):
            diagram.root.title = "".join(_words(title[1])[:1]).strip('"*= ')
        elif diagram.ours and text.startswith("caption In every state"):
            diagram.root.details += [SourceLine(words, position) for words in _words(text)[1:]]
        elif note := _NOTE.match(text):
            self.notes.add(note[1])
        elif (found := _DETAIL.fullmatch(text)) and (
            found[1] in diagram.boxes or not _LOOKS.match(text)
        ):
            self.describe(diagram.box(found[1].strip('"'), position), found[2])
        elif not _LOOKS.match(text) and self.notes.isdisjoint(re.findall(r"\w++", text)):
            fix = 'write `A --> B : event` or `state "Any name" as A`; a name has no space or `-`'
            if re.match(r"\$?\w++\(", text):
                fix = "procedures are not run: check the output of `plantuml -preproc`"
            diagram.error(position, f"cannot read `{text[:60]}`", fix)

    def arrow(self, found: re.Match[str]) -> None:
        ends, shaft = [found.group(1, 2), found.group(4, 5)], found[3]
        (first, first_kind), (second, second_kind) = ends[::-1] if "<" in shaft[:2] else ends
        if {first, second} & self.notes or first == second == "[*]":
            return
        source = self.end(first, "start", 0)
        target = self.end(second, "end", 1 if first == "[*]" else 0)
        self.stereotype(source, first_kind or "")
        self.stereotype(target, second_kind or "")
        if "hidden" not in shaft.lower():
            self.diagram.arrow(source, target, _words(found[6] or ""), self.position)
        for mark in (box for box in (source, target) if box.kind == "start" and not box.arrows):
            del self.diagram.open[-1].marks["start"]
            mark.move(None)

    def end(self, name: str, mark: str, claim: int) -> DrawnBox:
        diagram, position = self.diagram, self.position
        if name == "[*]":
            return diagram.open[-1].mark(mark, position)
        if name.upper().endswith(("[H]", "[H*]")):
            owner = name.rpartition("[")[0].strip('"')
            box = diagram.box(owner, position) if owner else diagram.open[-1]
            return box.mark("deep" if name.endswith("*]") else "shallow", position)
        inner = diagram.open[-1] is not diagram.root
        box = diagram.box(name.strip('"='), position, claim if inner else 0)
        box.kind = "fork" if name.startswith("=") else box.kind
        return box

    def state(self, found: re.Match[str]) -> None:
        diagram = self.diagram
        keyword, name, alias, looks, opens, closes, text = found.groups()
        if keyword.lower() == "frame" and opens:  # it only draws a line around some states
            diagram.enter(diagram.open[-1])
            return
        title = ""
        if alias:
            name, title = (name, alias) if alias[0] == '"' != name[0] else (alias, name)
        # A state stays where it is first used, until it is declared in a block or as one.
        firmly = bool(opens) or diagram.open[-1] is not diagram.root
        box = self.declared = diagram.box(name.strip('"'), self.position, 2 if firmly else 0)
        box.title = " ".join(_words(title.strip('"'))) or box.title
        for kind in re.findall(r"<<([^<>]*+)>>", looks):
            self.stereotype(box, kind)
        self.describe(box, text or "")
        if opens and not closes:
            diagram.enter(box)

    def stereotype(self, box: DrawnBox, kind: str) -> None:
        kind, position = kind.strip().lower(), self.position
        box.kind = _KINDS.get(kind, box.kind)
        box.is_exit_point |= kind == "exitpoint"
        if kind == "start" and box.parent:
            self.diagram.arrow(box.parent.mark("start", position), box, [], position)
        elif kind == "end" and box.parent:
            self.diagram.arrow(box, box.parent.mark("end", position), [], position)

    def describe(self, box: DrawnBox, text: str) -> None:
        box.details += [SourceLine(line, self.position) for line in _words(text)]
