"""The terminal interface. It reads runs and calls the command line, so nothing that befalls it touches a run."""
