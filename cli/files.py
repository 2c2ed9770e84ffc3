"""Writes a file whole or not at all."""

import os
import shutil
from pathlib import Path

import click

from ..spec.problems import LoadError, Position, Problem


def deliver(content: str | bytes, path: Path | None) -> None:
    """Write to `path`, or without one to standard output."""
    data = content if isinstance(content, bytes) else content.encode()
    if path is None or str(path) == "-":
        click.echo(data, nl=False)
        return
    try:
        write_whole(path, data)
    except OSError as error:
        message = f"cannot write the file: {error.strerror}"
        raise LoadError(Problem("usage", message, Position(str(path)), "choose another")) from None


def write_whole(path: Path, content: bytes) -> None:
    """A file that exists keeps its permissions, and a link stays a link."""
    if path.exists() and not path.is_file():  # such as /dev/stdout, which cannot be replaced
        path.write_bytes(content)
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".stateward-{os.getpid()}.tmp")
    try:
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
