"""Runs of a particular kind, each of which rides on the ordinary path."""
