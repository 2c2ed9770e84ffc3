"""Check state machines exhaustively."""
