"""The built-in benchmarks. A file dropped into this folder is found with nothing else to edit."""
