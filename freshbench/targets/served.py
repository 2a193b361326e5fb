"""Which model is meant when the user names none: the one that their server serves."""

from actors.providers import PROVIDERS
from freshbench.base.settings import Settings
from freshbench.base.wording import first_few
from freshbench.options.table import TargetOptions
from freshbench.targets.resolving import new_target
from protocol.errors import FreshBenchError

_MOST_CHOICES = 20


class ServedModels:
    """Asks each server once, so that the variants of a target agree."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._listed: dict[str, list[str]] = {}

    def __call__(self, said: TargetOptions) -> str | None:
        """None leaves the default name, as for a server that has no list."""
        if said.model or said.command or said.server or self._settings.is_set("FRESHBENCH_MODEL"):
            return None
        target, credentials = new_target(said, self._settings)
        if PROVIDERS[target.provider].hosted:
            return None
        if target.base_url not in self._listed:
            from freshbench.targets.models import glance

            self._listed[target.base_url] = glance(target, credentials)
        listed = self._listed[target.base_url]
        if not listed or self._settings["FRESHBENCH_MODEL"] in listed:
            return None
        if len(listed) > 1:
            choices = first_few(listed, _MOST_CHOICES)
            message = f"{target.base_url} serves {len(listed):,} models. Choose one with --model: {choices}."
            raise FreshBenchError(message, code="usage")
        return listed[0]
