"""What runs of a particular kind show, beside or in place of scores."""
