"""Runs the code that models write, cut off from the machine."""
