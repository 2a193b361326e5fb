"""One HTML page about some runs, which loads nothing and is safe to share."""
