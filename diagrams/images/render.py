"""Turns DOT into SVG, PNG or PDF with the system's Graphviz, or else the one in pygraphviz.

Either runs as a process of its own, which is the only way to stop a layout that takes too long.
"""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

from ..text import DrawError

TIME_LIMIT = 20.0  # seconds
TOO_LARGE = "draw a part with --focus STATE, or use --terse or --format mermaid"
_BUNDLED = """
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog=sys.argv[2]))
"""
_INSTALL = (
    "install Graphviz (Debian: apt install graphviz), or use --format mermaid, plantuml or dot"
)


def render(dot: str, format: str, *, placed: bool = False) -> bytes:
    """With `placed`, every node and edge has its `pos` in points already."""
    if program := shutil.which("dot"):
        command = [program, f"-T{format}", *(("-Kneato", "-n2") if placed else ())]
    elif find_spec("pygraphviz"):
        command = [sys.executable, "-P", "-c", _BUNDLED, format, "nop2" if placed else "dot"]
    else:
        raise DrawError(f"{format} needs Graphviz; {_INSTALL}")
    environment = os.environ | {"SOURCE_DATE_EPOCH": "0", "TZ": "UTC"}  # no date in a PDF
    try:
        done = subprocess.run(
            command,
            input=dot.encode(),
            capture_output=True,
            timeout=TIME_LIMIT,
            env=environment,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise DrawError(f"Graphviz found no layout in {TIME_LIMIT:g} s; {TOO_LARGE}") from None
    except OSError as error:
        raise DrawError(f"Graphviz cannot be run: {error}; {_INSTALL}") from None
    complaint = done.stderr.decode(errors="replace").strip()
    if "ImportError" in complaint:
        cause = complaint.splitlines()[-1]
        raise DrawError(
            f"the bundled Graphviz needs the glib and X11 libraries ({cause}); {_INSTALL}"
        )
    if done.returncode or not done.stdout:
        raise DrawError(f"Graphviz failed: {complaint[-300:] or done.returncode}; {TOO_LARGE}")
    if format != "svg" and not program and not _has_fonts():
        raise DrawError(
            f"{format} needs a font, and none is installed; "
            "install one (Debian: fonts-dejavu-core), or use svg"
        )
    return _steady(done.stdout, format)


def _has_fonts() -> bool:
    if sys.platform != "linux":
        return True
    folders = ("/usr/share/fonts", "/usr/local/share/fonts", "~/.fonts", "~/.local/share/fonts")
    return any(files for folder in folders for _, _, files in os.walk(os.path.expanduser(folder)))  # noqa: PTH111


def _steady(output: bytes, format: str) -> bytes:
    """Without what differs from one run to the next."""
    if format == "svg":
        return re.sub(rb"<!--.*?-->\n?|<!DOCTYPE.*?>\n", b"", output, flags=re.DOTALL)
    if format == "pdf":  # blanks of the same length, for the file's index counts bytes
        return re.sub(rb"/CreationDate \([^)]*\)", lambda date: b" " * len(date[0]), output)
    return output
