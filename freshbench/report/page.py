"""Fills in the page. Every value is escaped, and the page's policy allows only its own style and images."""

from base64 import b64encode
from collections.abc import Sequence
from functools import partial
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from actors.store.reader import LogReader
from freshbench import __version__
from freshbench.analysis import fidelity_words, speed, speed_words
from freshbench.analysis.fidelity import measure
from freshbench.base import wording
from freshbench.report.charts import axis_for, scatter
from freshbench.report.contests import ReportedRun, contests, rewordings, shareable, shared_suites
from freshbench.report.fidelity import tradeoff
from freshbench.report.pictures import Gallery
from freshbench.report.questions import CHOICES, Room, menu_rules, shown_grid
from freshbench.report.speed import chart, curves
from freshbench.results.phrases import conversation_tokens, not_comparable
from freshbench.results.scores.published import for_people
from freshbench.results.summary import summarise
from freshbench.results.transcript import WENT_WRONG


def _printable(value: object) -> object:
    return wording.printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=wording.percent,
        percent_range=wording.percent_range,
        points=wording.points,
        dollars=wording.dollars,
        duration=wording.duration,
        rate=wording.rate,
        plural=wording.plural,
        shareable=shareable,
        conversation_tokens=conversation_tokens,
        shortened=lambda name, length: wording.without_middle(wording.printable(name), length),
        along="{:.2%}".format,
    )
    environment.globals.update(
        axis_for=axis_for, scatter=scatter, went_wrong=WENT_WRONG, tradeoff=tradeoff, words=fidelity_words
    )
    environment.globals.update(speed_chart=chart, speed_curves=curves, speed_words=speed_words)
    environment.globals.update(for_people=for_people, not_comparable=not_comparable)
    return environment


def page(logs: Sequence[LogReader], *, include_private: bool = False) -> str:
    runs = [ReportedRun(log, summarise(log)) for log in logs]
    found, gallery = list(contests(runs)), Gallery()
    style = (files(__package__) / "templates" / "style.css").read_text(encoding="utf-8") + menu_rules()
    template = _environment().get_template("page.html")
    return template.render(
        runs=runs,
        contests=found,
        fidelities=[
            measure(run.log, run.summary, include_private=include_private) for run in runs if run.summary.fidelity
        ],
        speeds=[speed.measure(run.log, run.summary) for run in runs if run.summary.speed],
        shared=list(shared_suites(runs, found)),
        rewordings=list(rewordings(found)),
        shown_grid=partial(shown_grid, room=Room().share(len(found)), include_private=include_private, gallery=gallery),
        choices=CHOICES,
        gallery=gallery,
        private=any(suite.withheld for log in logs for suite in log.plan.suites),
        include_private=include_private,
        style=Markup(style),
        style_hash=b64encode(sha256(style.encode()).digest()).decode(),
        version=__version__,
    )
