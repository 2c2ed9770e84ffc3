"""What a line of the project does with a state that it names.

The ways of setting a state are endless, and those of looking at one are few. So a mention counts as
a way in unless it is seen to be harmless. Only a bare text, which may be of anything, is the other
way round: outside the machine's own file it counts where it is treated like a status.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

_STATUS = r"stat(?:e|us)(?!_?code)|stage|phase|step|estado|situac|etat"
_SETS = r"default|initial|target|dest|on_error"
_CHANGES = re.compile(r"(?i)transition|RETURN_VALUE|FSM|Machine|^_*(?:move|advance|mark|force)")
_QUERY = re.compile(
    r"a?(?:filter|filter_by|exclude|get|where|count|exists)|Q|When|get_\w+_or_404|(?:not_?)?in_"
    r"|is_\w+|print|debug|info|warning|error|exception"
)
_ORIGIN = re.compile(r"(?i)(?:^|_)(?:sources?|src|from|old|prev|previous|current)(?:_|$)")
_GOAL = re.compile(r"(?i)(?:^|[_.])(?:new|target|to|next|dest|dst|destination|requested)(?:[_.]|$)")
_APART = re.compile(
    r"(?i)always|(?:^|_)any|global|universal|initial|entry|start_|legacy|deprecated|manual|forc"
)
_VERDICT = re.compile(r"allowed|valid$|legal|^ok$")
_WRAPPERS = ("set", "frozenset", "list", "tuple", "str")
_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Use(IntEnum):
    """In the order in which they explain a state best."""

    SETS = 0
    EXEMPTS = 1  # it lets a move to the state pass, or not, whatever the table says
    HANDS_ON = 2
    ASKS = 3  # it asks the table for a move to the state
    LOOKS = 4


@dataclass(frozen=True)
class Spelling:
    """How code may name one state."""

    texts: frozenset[str]
    owner: str = ""  # the enum or class of its constant
    constant: str = ""

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Finds every line that may hold a mention."""
        words = map(re.escape, sorted({*self.texts, self.constant} - {""}))
        return re.compile(rf"(?i)(?<![a-z0-9])(?:{'|'.join(words)})\b")

    @cached_property
    def thing(self) -> str:
        return _thing(self.owner)

    def is_in(self, text: str) -> bool:
        """A quick test, which spares parsing a file that has the word only in prose."""
        words = (form for t in self.texts for form in (f'"{t}"', f"'{t}'", t.upper()))
        return any(word in text for word in (*words, self.constant) if word)

    def is_constant(self, node: ast.AST) -> bool:
        if not self.constant or _last_name(node) != self.constant:
            return False
        if not isinstance(node, ast.Attribute):
            return self.constant.isupper() and not self.owner
        owner = _last_name(node.value)
        return owner == self.owner or (self.constant.isupper() and not owner[:1].isupper())

    def may_be(self, node: ast.AST) -> bool:
        """Its text, or a constant that is called like it."""
        if isinstance(node, ast.Constant):
            return node.value in self.texts
        name = _last_name(node)
        if not name.isupper() and not (isinstance(node, ast.Attribute) and name == self.constant):
            return False
        return any(
            f"_{name}".upper().endswith(f"_{t.upper()}") for t in self.texts | {self.constant}
        )


class ParsedFile:
    def __init__(self, tree: ast.Module) -> None:
        self.parents = {
            child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)
        }
        self.names = [
            node
            for node in self.parents
            if isinstance(node, ast.Constant | ast.Name | ast.Attribute)
            and not isinstance(getattr(node, "ctx", None), ast.Store)
        ]
        self.aliases = {
            node.asname: node.name for node in self.parents if isinstance(node, ast.alias)
        }

    def function_of(self, node: ast.AST) -> _Function | None:
        while node in self.parents:
            if isinstance(node := self.parents[node], _Function):
                return node
        return None

    def defining_class(self, node: ast.AST) -> ast.ClassDef | None:
        """For `STATUS.new` in the body of a class that has a `STATUS` of its own, that class."""
        if not (isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)):
            return None
        name = node.value.id
        inner: ast.AST = node
        while parent := self.parents.get(inner):
            if isinstance(parent, ast.ClassDef):
                return parent if name in map(_defined_name, parent.body) else None
            if isinstance(parent, _Function) and any(line is inner for line in parent.body):
                break  # a method does not see the names of its class, as its decorators do
            inner = parent
        return None

    def users_of(self, names: frozenset[str]) -> frozenset[str]:
        """Those names, and the functions that lead to one of them."""
        uses = (self.function_of(node) for node in self.names if _last_name(node) in names)
        more = {function.name for function in uses if function} - names - {"__init__"}
        return self.users_of(names | more) if more else names


@dataclass
class Mentions:
    """Those in one file."""

    file: ParsedFile
    holder: str  # the attribute in which the state is kept
    judges: frozenset[str]  # the machine's table, and the functions that consult it
    is_home: bool

    def of(self, state: Spelling) -> Iterator[tuple[ast.expr, Use, bool]]:
        """Each with its use, and whether it surely is that state."""
        for node in self.file.names:
            if not ((is_sure := state.is_constant(node)) or state.may_be(node)):
                continue
            if not is_sure and self._is_of_another_enum(node, state):
                continue
            use = self._use(node, state, is_sure or self.is_home)
            if use is not Use.LOOKS:
                yield node, use, is_sure

    def _is_of_another_enum(self, node: ast.expr, state: Spelling) -> bool:
        """One that is called like ours may be a copy of it, as models often keep."""
        if not (state.owner and isinstance(node, ast.Attribute)):
            return False
        owner = _last_name(node.value)
        owner = self.file.aliases.get(owner, owner)
        is_alike = self._is_status(owner) and (
            not state.thing or _thing(owner) in ("", state.thing)
        )
        return owner[:1].isupper() and not is_alike and _thing(owner) != state.thing

    def _is_status(self, name: str) -> bool:
        return bool(name and (name == self.holder or re.search(f"(?i){_STATUS}", name)))

    def _use(self, node: ast.AST, state: Spelling, is_ours: bool, is_many: bool = False) -> Use:
        parent = self.file.parents[node]
        unknown = Use.HANDS_ON if is_ours else Use.LOOKS
        match parent:
            case ast.List() | ast.Set() | ast.Tuple() | ast.Starred():
                return self._use(parent, state, is_ours, True)
            case ast.Call(func=ast.Name(id=name)) if name in _WRAPPERS:
                return self._use(parent, state, is_ours, is_many)
            case ast.Attribute(attr="value" | "name") | ast.BoolOp() | ast.BinOp():
                return self._use(parent, state, is_ours, is_many)
            case ast.IfExp() if node is not parent.test:
                return self._use(parent, state, is_ours, is_many)
            case ast.Compare():
                return Use.EXEMPTS if self._exempts(parent, node) else Use.LOOKS
            case ast.Assign() | ast.AnnAssign():
                return self._assigned(parent, state, is_ours, is_many)
            case ast.keyword(arg=name):
                return self._given(self.file.parents[parent], name or "", unknown, is_many)
            case ast.Call(args=args):
                is_origin = node is next(iter(args), None) and len(args) > 1
                is_origin &= _last_name(parent.func) in self.judges
                return Use.LOOKS if is_origin else self._given(parent, "", unknown, is_many)
            case ast.Dict(keys=keys, values=values) if node in values:
                key = keys[values.index(node)]
                name = str(key.value) if isinstance(key, ast.Constant) else _last_name(key)
                is_a_move = name == "dest"  # of another machine, since ours are left out
                return unknown if is_a_move else self._stored(name, unknown, is_many)
            case ast.Return():
                function = self.file.function_of(parent)
                return Use.HANDS_ON if function and self._is_status(function.name) else unknown
            case (
                ast.Dict() | ast.MatchValue() | ast.Attribute() | ast.FormattedValue() | ast.Expr()
            ):
                return Use.LOOKS
            case ast.Subscript() | ast.JoinedStr() | ast.comprehension() | ast.For() | ast.Assert():
                return Use.LOOKS
        return unknown

    def _exempts(self, test: ast.Compare, node: ast.AST) -> bool:
        """As `if new is Status.LOST: return True` does, beside the look into the table."""
        function = self.file.function_of(test)
        if function is None or function.name not in self.judges:
            return False
        others = (side for side in (test.left, *test.comparators) if side is not node)
        if not any(_GOAL.search(ast.unparse(side)) for side in others):
            return False
        line: ast.AST = test
        while not isinstance(line, ast.stmt):
            line = self.file.parents[line]
        if not isinstance(line, ast.If) or isinstance(line.body[-1], ast.Return | ast.Pass):
            return True
        names = map(_last_name, ast.walk(line))  # else it is only what happens on arrival
        return any(name in self.judges or _VERDICT.search(name) for name in names)

    def _assigned(
        self, line: ast.Assign | ast.AnnAssign, state: Spelling, is_ours: bool, is_many: bool
    ) -> Use:
        target = line.targets[0] if isinstance(line, ast.Assign) else line.target
        name = _last_name(target)
        if is_many and isinstance(target, ast.Name):
            return self._of_group(name) if is_ours else Use.LOOKS
        if isinstance(target, ast.Name) and (state.may_be(target) or name in state.texts):
            return Use.LOOKS  # the constant's own definition
        if isinstance(target, ast.Name) and name == state.constant:
            return Use.LOOKS
        if isinstance(target, ast.Name) and self._is_put_to_a_judge(target):
            return Use.ASKS
        return self._stored(name, Use.HANDS_ON if is_ours else Use.LOOKS, is_many=False)

    def _is_put_to_a_judge(self, variable: ast.Name) -> bool:
        function = self.file.function_of(variable)
        calls = (node for node in ast.walk(function or variable) if isinstance(node, ast.Call))
        judged = (call for call in calls if _last_name(call.func) in self.judges)
        given = (
            each for call in judged for each in (*call.args, *(k.value for k in call.keywords))
        )
        return not _ORIGIN.search(variable.id) and variable.id in map(_last_name, given)

    def _of_group(self, name: str) -> Use:
        """A collection such as `TERMINAL` matters only if it widens what the table allows."""
        if _APART.search(name):
            return Use.EXEMPTS
        for node in (node for node in self.file.names if _last_name(node) == name):
            parent, function = self.file.parents[node], self.file.function_of(node)
            if isinstance(parent, ast.Compare) and self._exempts(parent, node):
                return Use.EXEMPTS
            is_joined = isinstance(parent, ast.BinOp | ast.AugAssign | ast.Starred)
            if is_joined and function and function.name in self.judges:
                return Use.EXEMPTS
        return Use.LOOKS

    def _given(self, call: ast.AST, keyword: str, unknown: Use, is_many: bool) -> Use:
        callee = _last_name(getattr(call, "func", None))
        if _ORIGIN.search(keyword) or keyword in ("choices", "trigger") or callee == "Choices":
            return Use.LOOKS
        if is_many and re.search("states$|statuses$", keyword) and not _APART.search(keyword):
            return Use.LOOKS  # a list of the states that there are
        if callee in self.judges:
            is_forced = isinstance(call, ast.Call) and any(
                re.search("force|skip|override|valid", each.arg or "") for each in call.keywords
            )
            return Use.EXEMPTS if is_forced else Use.ASKS
        if _QUERY.fullmatch(callee) and not (callee == "get" and not keyword):
            return Use.LOOKS
        if keyword:
            return self._stored(keyword, unknown, is_many)
        args = (str(getattr(each, "value", "")) for each in getattr(call, "args", ())[:-1])
        is_keyed = callee in ("get", "setattr", "setdefault") and any(map(self._is_status, args))
        if _CHANGES.search(callee) or self._is_status(callee) or is_keyed:
            return Use.HANDS_ON
        return unknown

    def _stored(self, name: str, unknown: Use, is_many: bool) -> Use:
        if _ORIGIN.search(name):
            return Use.LOOKS
        if self._is_status(name) or re.search(f"(?i){_SETS}", name):
            return unknown if is_many else Use.SETS
        return unknown


def _thing(enum: str) -> str:
    """What has the status: `parcel` for `ParcelStatusEnum`."""
    return re.sub(r"stat(?:e|us)(?:e?s)?|stage|phase|enum|choices|_", "", enum.lower())


def _defined_name(line: ast.stmt) -> str:
    match line:
        case ast.ClassDef(name=name) | ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return ""


def _last_name(node: ast.AST | None) -> str:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(slice=ast.Constant(value=str() as name)):
            return name
    return ""
