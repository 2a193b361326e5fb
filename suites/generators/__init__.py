"""The built-in generators of fresh questions. A file dropped into this folder is found with nothing else to edit."""
