"""Whether an object may be in a state that no move leads to.

Python code can put an object into any state, and a table may keep a state for old rows. So such a
state is an error only if the project, read as a whole, gives no sign of either.
"""

import ast
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from ...problems import LoadError, Position
from ..project import Project
from ..text import position_at
from .mentions import Mentions, ParsedFile, Spelling, Use
from .program import parse

_REASONS = {
    Use.SETS: "but {at} seems to put an object into `{state}` without one",
    Use.EXEMPTS: "but {at} treats `{state}` apart from the table, and may let an object in",
    Use.HANDS_ON: "but {at} hands `{state}` to code that may put an object into it",
    Use.ASKS: "yet {at} asks for a move to `{state}`",
}
_ON_PURPOSE = re.compile(
    r"(?i)\b(?:legacy|legado|deprecat|obsolet|backward|compat|historic|no longer|unused|not used"
    r"|not yet|reserved|future|old |retired|manual|external"
    r"|any (?:other )?stat|directly|outside|устар)|兼容|废弃|历史|旧|保留|预留"
)
_MOVES = re.compile(r"transition|(?:set|update|change)\w*_stat")
_NEAR = 8  # lines above a state, in which a comment may be about it


class Evidence(NamedTuple):
    reason: str
    excuses: bool = True  # else it shows that the author counts on the state


class _StateUse(NamedTuple):
    """They sort with the surest and nearest first."""

    is_unsure: bool
    use: Use
    distance: int
    at: Position


class WaysIn:
    """Of one machine. `own` are the places where its states are named for its sake."""

    def __init__(
        self, project: Project, at: Position, holder: str, table: str, own: list[Position]
    ) -> None:
        self._project, self._home, self._holder = project, at.file, holder
        self._own = {(each.file, each.line) for each in own}
        self._table = table

    @cached_property
    def _judges(self) -> frozenset[str]:
        home = self._parsed(self._home) if self._table else None
        own = home.users_of(frozenset([self._table])) if home else frozenset[str]()
        module, wrappers = PurePath(self._home).stem, set[str]()
        for file, text in self._project.sources(self._home, ".py") if own else ():
            is_a_user = module in text and any(name in text for name in own)
            if is_a_user and (parsed := self._parsed(file)):
                wrappers.update(filter(_MOVES.search, parsed.users_of(own)))
        return own | wrappers

    def sign(self, state: str, spelling: Spelling, places: list[Position]) -> Evidence | None:
        """`places` are those of this state alone, its definition included."""
        uses = sorted(self._uses(spelling))
        asked = next((u.at for u in uses if u.use is Use.ASKS and not u.is_unsure), None)
        # A request that the table refuses is a fault, whatever else may write the state.
        signs = (u for u in uses if (self._widens(u) if asked else u.use is not Use.ASKS))
        if best := next(signs, None):
            return Evidence(_reason(best.use, best.at, state))
        if at := self._remarked(spelling, places):
            return Evidence(f"but the comment at {at.file}:{at.line} suggests that this is meant")
        return Evidence(_reason(Use.ASKS, asked, state), excuses=False) if asked else None

    def _widens(self, mention: _StateUse) -> bool:
        """Beside the table, a state that is handed on may be part of a second one."""
        is_beside = mention.use is Use.HANDS_ON and mention.at.file == self._home
        return is_beside or mention.use is Use.EXEMPTS

    def any_state(self, kind: str) -> str:
        """Where an object of that class is given a state that is worked out, and so may be any."""
        variable = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind).lower()
        computed = r"(?!None\b)[a-z_][a-z_0-9.]*+(?![A-Z]|['\"])"
        for file, text in self._project.sources(self._home, ".py"):
            if file != self._home and kind not in text:
                continue
            receiver = f"(?:self|{variable})" if file == self._home else re.escape(variable)
            write = rf"\b{receiver}\.(?:{self._holder or 'current_state'} = |(?:\w+\.)?set_state\()"
            if found := re.search(rf"""{write}{computed}|["']to_(?:["'] *\+|\{{|%s)""", text):
                line = position_at(text, found.start(), file).line
                return f"{file}:{line} seems able to put an object into any state"
        return ""

    def _uses(self, state: Spelling) -> Iterator[_StateUse]:
        texts = "|".join(map(re.escape, sorted(state.texts)))
        in_sql = (
            rf"(?i:\bset\s[^;]{{0,200}}?(?:stat(?:e|us)|stage)\w*\s*=|\bdefault)\s*'(?:{texts})'"
        )
        direct = re.compile(rf"{in_sql}|\bto_(?:{texts})\b")
        for suffix in (".py", ".sql"):
            for file, text in self._project.sources(self._home, suffix):
                if not state.pattern.search(text):
                    continue
                distance = -len(posixpath.commonprefix([file, self._home]))
                for found in direct.finditer(text):
                    at = position_at(text, found.end(), file)
                    is_a_trigger = not self._judges and text[found.start() - 1] in ".'\""
                    if (is_a_trigger or found[0][-1] == "'") and (file, at.line) not in self._own:
                        yield _StateUse(True, Use.SETS, distance, at)
                for at, use, is_sure in (
                    self._in_python(file, text, state) if suffix == ".py" else ()
                ):
                    if (file, at.line) not in self._own:
                        yield _StateUse(not is_sure, use, distance, at)

    def _in_python(
        self, file: str, text: str, state: Spelling
    ) -> Iterator[tuple[Position, Use, bool]]:
        if not state.is_in(text):
            return
        if (parsed := self._parsed(file)) is None:
            found = state.pattern.search(text)
            yield position_at(text, found.start() if found else 0, file), Use.HANDS_ON, False
            return
        mentions = Mentions(parsed, self._holder, parsed.users_of(self._judges), file == self._home)
        is_about_it = file == self._home or state.thing in text.lower().replace("_", "")
        for node, use, is_sure in mentions.of(state):
            if not (is_sure or is_about_it) or self._is_foreign(file, parsed.defining_class(node)):
                continue
            is_near = file == self._home or (use is Use.ASKS and not state.constant)
            yield Position(file, node.lineno, node.col_offset + 1), use, is_sure or is_near

    def _is_foreign(self, file: str, kind: ast.ClassDef | None) -> bool:
        """Models often have a `STATUS` each, and one model's says nothing of another's."""
        lines = range(kind.lineno, (kind.end_lineno or kind.lineno) + 1) if kind else ()
        return bool(kind) and not any((file, line) in self._own for line in lines)

    def _parsed(self, file: str) -> ParsedFile | None:
        files: dict[str, ParsedFile | None] = self._project.memo.setdefault("mentions", {})
        if file not in files:
            files[file] = None
            with suppress(LoadError):
                files[file] = ParsedFile(parse(self._project.text(file) or "", file))
        return files[file]

    def _remarked(self, spelling: Spelling, places: list[Position]) -> Position | None:
        """A comment on or above the state, or a line of prose that names it."""
        for file in dict.fromkeys(at.file for at in places):
            lines = (self._project.text(file) or "").split("\n")
            near = {n for at in places if at.file == file for n in _comments_on(lines, at.line)}
            for number, line in enumerate(lines, 1):
                code, _, comment = line.partition("#")
                is_prose = not re.search(r"""[=\[{]|["'],|:$""", code) and " " in code.strip()
                words = line if is_prose else comment
                is_about_it = number in near or spelling.pattern.search(words)
                if is_about_it and _ON_PURPOSE.search(spelling.pattern.sub("", words)):
                    return Position(file, number, 1)
        return None


def _reason(use: Use, at: Position, state: str) -> str:
    return _REASONS[use].format(at=f"{at.file}:{at.line}", state=state)


def _comments_on(lines: list[str], number: int) -> Iterator[int]:
    """The line itself, and the nearest run of comments above it in the same paragraph."""
    yield number
    has_begun = False
    for above in range(min(number, len(lines)) - 1, max(number - 1 - _NEAR, 0), -1):
        line = lines[above - 1].strip()
        if line.startswith("#"):
            has_begun = True
            yield above
        elif has_begun or not line or " = {" in line:
            return
