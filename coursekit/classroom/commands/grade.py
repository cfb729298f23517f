"""`coursekit grade`: keep what came, run what is new, enter what the checks find, and export."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from coursekit.classroom import UserError, folders, installed
from coursekit.classroom.commands.export import write_all
from coursekit.classroom.commands.opening import has_gradebook, open_marks
from coursekit.classroom.commands.planning import Plan, Request, make_plan
from coursekit.classroom.gradebook import newer, sheet
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.migrate import v1_marks
from coursekit.classroom.submissions import received
from coursekit.classroom.submissions.submission import submissions_of


def grade(**arguments: Any) -> None:
    installed.require_extra("psutil")
    request = Request(**arguments)
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        scratch = Path(temporary)
        plan = _plan_for_a_new_folder(request, scratch)
        with open_marks(request.out, new=True) as folder:
            if plan is None or folder.store.exists():  # another command may have begun it meanwhile
                plan = _plan(request, folder, scratch)
            if request.roster:
                folder.save_roster(request.roster)
            ran = 0
            if plan.has_new_revisions or plan.runs_code:
                ran = _carry_out(plan, request, folder, scratch)
            v1_marks.enter(folder)
            newer.note(folder.store, plan.deliveries, request.submissions, folder.roster())
            found_work = _say_what_was_graded(plan, ran, folder)
            write_all(folder)
    if not found_work:
        raise UserError("no submission could be graded.")


def _plan_for_a_new_folder(request: Request, scratch: Path) -> Plan | None:
    """It is made before the folder is, so that a refusal leaves nothing behind."""
    if has_gradebook(request.out):
        return None
    folder = MarksFolder(request.out)
    if not (folder.root.exists() or (request.out / sheet.FILE).is_file()):
        folders.require_empty(request.out)  # but version 1 left only a sheet and feedback
    return _plan(request, folder, scratch)


def _plan(request: Request, folder: MarksFolder, scratch: Path) -> Plan:
    plan = make_plan(request, folder, scratch)
    if plan.runs_code and not request.unconfined:
        from coursekit.classroom.autograde import confine

        confine.require_sandbox()
    return plan


def _carry_out(plan: Plan, request: Request, folder: MarksFolder, scratch: Path) -> int:
    """Returns how many notebooks were run. Each step is whole or absent, so it can be taken up."""
    from coursekit.classroom.commands import running
    from coursekit.classroom.gradebook import entry

    folder.withdraw_uploads()  # the new work may change any total
    for contents in plan.new:
        received.keep(contents.delivery, folder.out)
    if folder.store.exists():
        sheet.update(folder)  # points typed there belong to the answers graded so far
    for line in entry.enter_release(folder, plan.release):
        print(line)
    runs = running.run_all(running.jobs_in(plan, folder, scratch), request, folder, scratch)
    arrived = {contents.delivery.folder for contents in plan.new}
    folder.save_deliveries((folder.deliveries() | arrived) - {run.unfinished for run in runs})
    return sum(bool(run.notebook and run.submission.is_graded) for run in runs)


def _say_what_was_graded(plan: Plan, ran: int, folder: MarksFolder) -> bool:
    """Returns whether the download held anything to mark."""
    submissions = folder.submissions()
    named = [one for delivery in plan.deliveries for one in submissions_of(delivery, submissions)]
    graded = sum(submission.is_graded for submission in named)
    print(f"Graded {graded} of {len(named)}, {ran} of them just now.")
    unknown = sum(not delivery.system for delivery in plan.deliveries)
    if unknown and not folder.roster():
        print(
            f"Not from a Canvas, Moodle or Blackboard download: {unknown}. They are known only by "
            "their files' names, which --roster can match to your class."
        )
    return any(submission.is_graded or submission.result.beside for submission in named)
