"""Starts, watches and stops the servers that belong to a run."""
