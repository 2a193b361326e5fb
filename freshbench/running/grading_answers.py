"""Makes a run of replies that were made elsewhere. Its target has no address, so nothing can ever be asked of it."""

import shlex
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from freshbench.base.settings import Settings
from freshbench.options.table import ANSWERS_OPTIONS, AnswersFile, RunRequest
from freshbench.results.derive import derive
from freshbench.results.history import History
from freshbench.results.outside_answers import OutsideAnswers
from freshbench.results.summary import Summary
from freshbench.running.launch import Draft, launch
from freshbench.running.observer import RunObserver
from freshbench.running.starting import planned, settle
from freshbench.targets.identity import wording_of
from protocol.errors import FreshBenchError
from protocol.plan import OUTSIDE, Sampling, Target
from protocol.questions import Question
from suites.catalogue.sources import check_by_chat, check_method, task_suites_among
from suites.graders import is_conversation
from suites.loading.columns import ASKING, asks_by_itself
from suites.loading.files import as_text
from suites.parsing.nodes import Invalid
from suites.tables.reading import open_table
from suites.templates.rows import column_named


def _is_the_suite(file: AnswersFile, suites: list[str]) -> bool:
    """Each question then has its reply in its own row, and needs no id."""
    return len(suites) == 1 and Path(suites[0]).resolve() == Path(file.path).resolve() and not file.sheet


def _read_from_own_rows(request: RunRequest, file: AnswersFile) -> RunRequest:
    """A table of outputs may not say what was asked. Each row's id then stands in for that."""
    fields = ({"id": f"{{{{ row[{file.id_column!r}] }}}}"} if file.id_column else {}) | (request.fields or {})
    if request.selection.prompt is None and ASKING.isdisjoint(fields):
        wanted = [file.reply_column or "reply"]
        # Reading the suite tells what is wrong with it.
        with (
            suppress(Invalid),
            open_table(Path(file.path), wanted, sheet=request.sheet, encoding=request.encoding) as table,
        ):
            if not asks_by_itself(table.columns) and ("id" in fields or column_named("id", table.columns)):
                fields["prompt"] = f"The question of {fields.get('id', '{{ id }}')}"
    return structs.replace(request, fields=fields or None)


def _command(file: AnswersFile) -> str:
    given = zip(ANSWERS_OPTIONS, structs.astuple(file), strict=True)
    return shlex.join(["freshbench", "grade", *(f"{option.flag}={value}" for option, value in given if value)])


def grade_answers(request: RunRequest, observer: RunObserver) -> Summary:
    file, history = request.answers, History(settings := Settings())
    assert file
    if tasks := task_suites_among(request.suites):
        raise FreshBenchError(f"{tasks[0]} holds terminal tasks, which have no replies to grade. Run it.", code="usage")
    check_by_chat(request.protocol)
    check_method(request.suites, request.shots, request.protocol)
    request, card = settle(request, settings, observer)
    if len(request.targets) > 1:
        raise FreshBenchError("One table of answers was made with one --prompt. Give only that.", code="usage")
    if own_rows := _is_the_suite(file, request.suites):
        request, file = _read_from_own_rows(request, file), structs.replace(file, sheet=request.sheet)
    path = Path(as_text(file.path))
    name = file.model or path.stem
    target = Target(name, name, f"{OUTSIDE}:{path.name}", Sampling(None), provider=OUTSIDE, key_variable="")
    target = structs.replace(target, wording=wording_of(None, request.selection.prompt))

    def write(draft: Draft) -> None:
        answers = OutsideAnswers(file, request.encoding, own_rows=own_rows)

        def keep(question: Question) -> None:
            if is_conversation(question.grader):
                raise FreshBenchError(
                    f"The question '{question.id}' is a conversation, and a table holds one reply for each question. "
                    "Choose others with --category, --tag or --id, or ask it with `freshbench run`.",
                    code="usage",
                )
            answers.note(question)
            draft.writer.add_question(question)

        try:
            plan = planned(request, [target], settings.cache_folder, keep, None, card)
        except FreshBenchError as error:
            # The command that is suggested for a table with no template.
            error.args = (str(error).replace("\n  freshbench run ", f"\n  {_command(file)} "),)
            raise
        if plan.selection.fresh_seed is not None and request.seed is None:
            message = "These questions are made from a seed. Give the --seed of those that were answered."
            raise FreshBenchError(message, code="usage")
        answers.join()
        plan = draft.freeze(plan)
        derive(draft.writer, plan, [answers.source(plan.run_id)], verdicts=False, why_missing=answers.why_missing)

    return launch(history.new_run(), write, observer, results=history.folder, output=request.output)
