"""Which file of the project an import names, and what that file exports under a name."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePath

from .. import SCRIPTS
from ..project import Project
from ..syntax import Syntax, parts, source
from .source import ScriptSource

WHOLE = "module.exports"  # what `require` gives
_ALIAS = re.compile(r"[@~#]/|(?=src/)")  # the usual names of a project's own top folder


def imported_file(module: str, file: str, project: Project) -> str | None:
    if module.startswith("."):
        stems = [posixpath.join(PurePath(file).parent.as_posix(), module)]
    elif alias := _ALIAS.match(module):
        tops = (top for folder in project.folders(file) for top in (folder, f"{folder}/src"))
        stems = [posixpath.join(top, module[alias.end() :]) for top in tops]
    else:
        return None
    for whole in map(posixpath.normpath, stems):
        stem = re.sub(r"\.[cm]?[jt]sx?$", "", whole)  # TypeScript imports `a.ts` as `a.js`
        for path in (f"{base}{suffix}" for base in (stem, f"{stem}/index") for suffix in SCRIPTS):
            if project.text(path) is not None:
                return path
    return None


def exports(script: ScriptSource, name: str) -> Iterator[Syntax | tuple[str, str]]:
    """What may stand behind the export `name`: an expression, or a module and a name in it."""
    if name == WHOLE:
        written = [node for node in script.nodes if node.type == "assignment_expression"]
        ours = [node for node in written if re.match(r"(?:module\.)?exports\b", source(node))]
        if len(ours) == 1 and source(parts(ours[0])[0]) == "module.exports":
            yield parts(ours[0])[-1]
        return
    for statement in (node for node in parts(script.root) if node.type == "export_statement"):
        module = source(statement.child_by_field_name("source"))[1:-1]
        declaration = statement.child_by_field_name("declaration")
        if any(child.type == "default" for child in statement.children):
            if name == "default" and (
                value := declaration or statement.child_by_field_name("value")
            ):
                yield value
        elif declaration:
            for each in (declaration, *parts(declaration)):
                if (own := each.child_by_field_name("name")) and source(own) == name:
                    yield own
        elif clauses := [part for part in parts(statement) if part.type == "export_clause"]:
            for names in map(parts, parts(clauses[0])):
                if names and source(names[-1]) == name:
                    yield (module, source(names[0])) if module else names[0]
        elif module and not any(part.type == "namespace_export" for part in parts(statement)):
            yield module, name
