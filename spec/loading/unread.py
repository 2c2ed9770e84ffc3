"""Files that seem to hold a machine in a notation or a place that has no reader."""

import re
from typing import NamedTuple

from ..problems import Problem
from ..readers import PAGES, SCRIPTS
from ..readers.text import position_at

_REDRAW = "write its moves in a definition or a Mermaid diagram; `stateward init` makes a start"
_SYNTH = "run `cdk synth`, then `stateward check cdk.out`"
_FOREIGN_TABLE = "a table of transitions in a language that has no reader"
_JVM = (".java", ".kt", ".groovy", ".scala")


class _Sign(NamedTuple):
    what: str
    suffixes: tuple[str, ...]
    word: str  # that every such file holds, which is quicker to look for than the pattern
    pattern: str  # matches where a machine is defined, not where one is only used
    help: str = _REDRAW
    is_last_resort: bool = False  # it holds only if no reader has taken the file


_SIGNS = (
    _Sign(
        "a Step Functions machine in CDK source",
        (*SCRIPTS, ".py", *_JVM, ".cs", ".go"),
        "StateMachine",
        r"(?s)\A(?=.*?(?i:aws[-_.]?stepfunctions|awscdk\.services\.stepfunctions))"
        r"(?=.*?(?i:aws[-_.]?cdk|Amazon\.CDK)).*?"
        r"(\b(?:Cfn|New)?StateMachine(?:\s*\(|\.Builder\b))",
        _SYNTH,
    ),
    _Sign(
        "a Step Functions machine that a program builds",
        (*SCRIPTS, ".py"),
        "StartAt",
        r"""(?s)\b(StartAt)["']?: .{0,300}?\bStates["']?: *\{""",
        "have the program write it to a .json file, and check that",
    ),
    _Sign("a Ruby machine of AASM", (".rb",), "aasm", r"(?m)^[ \t]*(aasm\b.*(?:\bdo\b|\{))"),
    _Sign(
        "a Ruby machine of state_machines",
        (".rb",),
        "state_machine",
        r"(?m)^[ \t]*((?:\w+\.)?state_machine[ (][^=\n]*(?:=>.*)?(?:\bdo\b|\{|,$))",
    ),
    _Sign("a Ruby machine of Statesman", (".rb",), "Statesman", r"(include Statesman::Machine)"),
    _Sign("a Ruby machine of Workflow", (".rb",), "include Workflow", r"(workflow do\b)"),
    _Sign("a machine of Spring Statemachine", _JVM, "withStates", r"(\.withStates\(\))"),
    _Sign(
        "a machine of Stateless",
        (".cs", *_JVM, ".go"),
        "ermit",
        r"(?s)(\.[Cc]onfigure\().{0,400}?\.\s*[Pp]ermit\w*\(",
    ),
    _Sign("a machine of MassTransit", (".cs",), "StateMachine<", r":\s*(MassTransitStateMachine<)"),
    _Sign("a Go machine of looplab/fsm", (".go",), "fsm.", r"(\bfsm\.(?:NewFSM\(|Events\{))"),
    _Sign("a BPMN process", (".bpmn", ".bpmn2", ".xml"), "BPMN", r"(<(?:\w+:)?process\s[^>]*id=)"),
    _Sign(
        "a Symfony workflow in XML or PHP",
        (".xml", ".php"),
        "orkflow",
        r"(<framework:workflow\s|\$\w+->workflows\(|new DefinitionBuilder\()",
        "write it in YAML, or check what `bin/console workflow:dump NAME --dump-format=puml` gives",
    ),
    _Sign(
        "a Python machine of a library that has no reader",
        (".py",),
        "import",
        r"(?ms)^(?:from|import) (?:automat|automaton|xworkflows|django_xworkflows|pysm|fysom|sismic"
        r"|finite_state_machine|sqlalchemy_fsm|django_states)\b.*?"
        r"(\b(?:\w*Machine|TypeMachineBuilder|Fysom\w*)[()]|\.Workflow\)|@transition\()",
    ),
    _Sign(
        "a Python machine on a base class that has no reader",
        (".py",),
        "StateMachine",
        r"(?ms)^(class \w+\([\w.]*StateMachine\)).*?\bTransition\(",
        is_last_resort=True,
    ),
    _Sign(
        "a JavaScript machine of a library that has no reader",
        SCRIPTS,
        "achine",
        r"""(?s)['"](?:javascript-state-machine|robot3|@zag-js/core|machina|typescript-fsm)['"].*?"""
        r"(\b(?:createMachine|StateMachine(?:\.\w+)?)\s*[(<])",
    ),
    _Sign(
        _FOREIGN_TABLE,
        (*SCRIPTS, *_JVM, ".cs", ".go", ".rb", ".php", ".rs", ".ex"),
        "",
        r"(?m)\b((?:(?:VALID|ALLOWED|LEGAL|STATE|STATUS)_TRANSITIONS"
        r"|(?:[vV]alid|[aA]llowed|[sS]tatus)Transitions)\b"
        r"[^=\n(]{0,120}= *(?:\{|map\[|Map\.of).*$)",
    ),
    _Sign(
        _FOREIGN_TABLE,
        SCRIPTS,
        "",
        # Animations are called transitions too, so a key must lead to a later key.
        r"(TRANSITIONS|[tT]ransitions)\b[^=\n(]{0,120}= *(?:Object\.freeze\()?\{[^:;]{0,200}+:"
        r""" *(?:new Set[^(\n]{0,60}\()?\[\s*+['"]?([A-Za-z][\w.-]*+)"""
        r"""[^;]{0,3000}?[\s,]\[?['"]?\2['"]?\]?:""",
    ),
    _Sign(
        "a machine in a single-file component",
        (".vue", ".svelte", ".astro"),
        "createMachine",
        r"(\bcreateMachine\s*\()",
        "move it into a .ts or .js file",
    ),
    _Sign(
        "a state diagram outside a Markdown code block",
        (*PAGES, ".html", ".rst", ".adoc", ".asciidoc", ".org", ".qmd"),
        "stateDiagram",
        r"(?i:mermaid)[^\n]{0,200}+\n?(?:[^\n]{0,200}+\n){0,4}?"
        r"[ \t]*+(stateDiagram)(?:-v2)?[ \t]*\n",
        "move it into a .mmd file, or a `mermaid` block of a Markdown page",
    ),
    _Sign(
        "an addition to a machine of Symfony or winzou that another file defines",
        (".yaml", ".yml"),
        "transitions",
        r"(?ms)^[ \t]*+(?:framework:.*?\bworkflows|winzou_state_machine):.*?^[ \t]++(transitions):",
        "files are not merged: check what `bin/console debug:config` gives, saved as a .yaml file",
        is_last_resort=True,
    ),
)
SIGNED = tuple(dict.fromkeys(suffix for sign in _SIGNS for suffix in sign.suffixes))


def unread_machine(text: str, file: str, is_read: bool) -> Problem | None:
    name = file.lower()
    for sign in _SIGNS:
        if not name.endswith(sign.suffixes) or sign.word not in text:
            continue
        if is_read and sign.is_last_resort:
            continue
        if name.endswith(PAGES):  # what stands in its blocks is read, or is a mere example
            from ..readers.markdown import without_code

            text = without_code(text)
        if found := re.search(sign.pattern, text):
            at = position_at(text, found.start(1), file)
            return Problem("unsupported", f"this seems to be {sign.what}", at, sign.help)
    return None
