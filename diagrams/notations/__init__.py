"""Pictures made of text: Mermaid, PlantUML, and boxes for a terminal."""
