"""Fresh twins of word problems: the same reasoning, with new names and numbers."""
