"""The public example questions that ship in the package."""

from pathlib import Path

EXAMPLES: Path = Path(__file__).with_name("example.yaml")
