"""Mermaid and PlantUML. Each is parsed into one kind of drawing, which then becomes a tree."""
