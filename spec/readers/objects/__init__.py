"""The live machines of other Python libraries."""
