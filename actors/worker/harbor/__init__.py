"""Trials: an agent's attempts at a task, each carried out by Harbor in a process of its own."""
