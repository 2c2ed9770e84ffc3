"""The YAML configurations of two PHP libraries: Symfony Workflow and winzou."""
