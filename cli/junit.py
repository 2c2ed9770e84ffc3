"""Results as JUnit XML, which most CI systems can show."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from .common import plain


class Case(NamedTuple):
    name: str
    kind: str | None = None  # of the failure, if it is one
    message: str = ""
    lines: Sequence[str] = ()


def junit(suite: str, cases: Sequence[Case]) -> str:
    failures = str(sum(case.kind is not None for case in cases))
    counts = {"tests": str(len(cases)), "failures": failures, "errors": "0"}
    root = ElementTree.Element("testsuites", counts)
    parent = ElementTree.SubElement(root, "testsuite", counts, name=_text(suite))
    for case in cases:
        element = ElementTree.SubElement(
            parent, "testcase", classname=_text(suite), name=_text(case.name)
        )
        about = {} if case.kind is None else {"type": case.kind, "message": _text(case.message)}
        body = ElementTree.SubElement(element, "failure" if about else "system-out", about)
        body.text = "\n".join(map(_text, case.lines))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="us-ascii", xml_declaration=True)).decode()


def _text(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "?", plain(text))
