"""Pictures that Graphviz lays out or paints: DOT, and from it SVG, PNG and PDF."""
