"""Tables of moves, in CSV, TSV or Markdown."""
