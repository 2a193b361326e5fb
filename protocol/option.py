"""How a field says that a user may set it. `freshbench.options.table` gathers these."""

from typing import NamedTuple


class Option(NamedTuple):
    """Annotates the field that holds its value. The field's name and type give its flag, its key and its check."""

    help: str
    # What leaving it out means, in words. The value itself is the business of whoever uses the option.
    default: str = ""
    metavar: str = ""
    # Every spelling, where that is more than the field's name. None leaves it to config files.
    flags: str | None = ""
    # Gives it a line in the TUI's form.
    label: str = ""
    section: str = "Sampling"
    # Names a reader in `freshbench.options.values`, where the field's type does not.
    kind: str = ""
    least: int = 0
    most: int | None = None
    above_zero: bool = False
    # `resume` may change it.
    resumable: bool = False
    # It may repeat, and each value makes a target.
    multiplies: bool = False
    # A config gives it to one target, never to all.
    own: bool = False
    # A config may not hold it.
    secret: bool = False

    # The table fills these in from the field.
    name: str = ""
    per_target: bool = False
    choices: tuple[str, ...] = ()

    @property
    def spellings(self) -> list[str]:
        """A switch that can be turned off is spelled `--on/--off`."""
        return [] if self.flags is None else self.flags.split() or [f"--{self.name.replace('_', '-')}"]

    @property
    def flag(self) -> str:
        return self.spellings[0].partition("/")[0]

    @property
    def keys(self) -> dict[str, bool]:
        """Its names in configs and in Python, the usual one first, each with whether it means the opposite."""
        flags = [(flag, bool(off)) for each in self.spellings for off, flag in enumerate(each.split("/"))]
        return {flag[2:].replace("-", "_"): off for flag, off in flags if flag.startswith("--")} | {self.name: False}

    @property
    def repeats(self) -> bool:
        return self.multiplies or self.kind in ("texts", "headers", "shares", "counts")

    @property
    def limits(self) -> str:
        if self.kind not in ("count", "number", "dollars"):
            return ""
        if self.most is None:
            return "above 0" if self.above_zero else f"from {self.least}"
        return f"above 0, up to {self.most:,}" if self.above_zero else f"from {self.least} to {self.most:,}"
