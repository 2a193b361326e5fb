"""Agent CLIs and other commands as targets: one process for each question."""
