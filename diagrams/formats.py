"""The formats of a picture, and the suffixes that name them."""

IMAGES = ("svg", "png", "pdf")
FORMATS = ("text", *IMAGES, "dot", "mermaid", "plantuml", "html")
MARKDOWN = (".md", ".markdown", ".mdx")
BY_SUFFIX = {
    **{f".{name}": name for name in FORMATS},
    **dict.fromkeys((".mmd", *MARKDOWN), "mermaid"),
    **dict.fromkeys((".puml", ".pu", ".iuml"), "plantuml"),
    ".gv": "dot",
    ".txt": "text",
    ".htm": "html",
}
