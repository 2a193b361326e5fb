"""FreshBench: find out how good a language model really is."""

__version__ = "0.2.0"
