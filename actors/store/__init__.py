"""A run on disk: an append-only log in LMDB, with its totals and an index by case committed alongside."""
