"""The Live view: a run's figures as they land."""
