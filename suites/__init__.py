"""Questions and verdicts. Nothing here knows of sockets or of the processes of a run."""
