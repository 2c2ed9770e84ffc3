"""Text for the page. All that a user wrote goes through `text` or `prose`."""

import re
from html import escape

from ...checker.findings.pages import page
from ..text import visible


def text(words: str) -> str:
    return escape(visible(words))


def prose(words: str) -> str:
    """What stands between backticks is set as code."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", text(words))


def explanation(code: str) -> str:
    """What the manual says that such a finding is. Its links would lead nowhere, so they go."""
    from markdown_it import MarkdownIt

    if not (own := page(code)):
        return ""
    section = own.markdown.partition("## What it is")[2].partition("\n## ")[0]
    body = MarkdownIt().render(re.sub(r"\[([^\]]+)\]\([^)]+\)", r"\1", section))
    more = f"<p>For an example and its repair: <code>stateward explain {code}</code></p>"
    summary = f"<summary>What this means: {prose(own.title)}</summary>"
    return f'<details class="about">{summary}{body}{more}</details>'
