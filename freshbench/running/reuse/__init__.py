"""`--reuse`: stored answers stand in for the very same requests of a new run."""
