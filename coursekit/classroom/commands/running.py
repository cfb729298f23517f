"""The step of `coursekit grade` that runs notebooks, several at once, and enters each result."""

from concurrent.futures import ThreadPoolExecutor, as_completed
from importlib import import_module
from pathlib import Path

from tqdm import tqdm

from coursekit.classroom import cores, listed
from coursekit.classroom.autograde.assess import Run, assess
from coursekit.classroom.autograde.runner import Runner
from coursekit.classroom.commands.planning import Plan, Request
from coursekit.classroom.edition.stored import Release
from coursekit.classroom.gradebook import entry
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.migrate import v1_edition
from coursekit.classroom.submissions import intake
from coursekit.classroom.submissions.job import Job, graded_attempt


def jobs_in(plan: Plan, folder: MarksFolder, scratch: Path) -> list[Job]:
    """What has newly come, and then what must be run again from the files that were kept."""
    submissions, jobs = folder.submissions(), {}
    for contents in plan.new:
        for job in intake.jobs_for(contents, submissions, folder.out, scratch):
            jobs[job.submission.id] = job

    lost = []
    for key in plan.reruns:
        job = jobs.get(key, Job(submissions[key]))
        if job.attempt:
            continue
        job.attempt = graded_attempt(job.submission, folder.out, scratch)
        if job.attempt:
            job.gather_files(job.attempt, folder.out, scratch)
            jobs[key] = job
        else:
            lost.append(job.submission.name)
    if lost:
        print(f"To run these again, grade the download that they came in: {listed(lost)}.")
    for job in jobs.values():
        if job.attempt:  # which may have been read again from the files that were kept
            v1_edition.convert(job.attempt, folder.release)
    return list(jobs.values())


def run_all(jobs: list[Job], request: Request, folder: MarksFolder, scratch: Path) -> list[Run]:
    if not jobs:
        return []
    private = [folder.out, request.submissions, *filter(None, [request.source])]
    runner = Runner(
        request.timeout, scratch, request.memory, private, request.disk, request.unconfined
    )
    to_run = sum(bool(job.attempt) for job in jobs)
    pool, runs = ThreadPoolExecutor(request.jobs or (cores() if to_run > 1 else 1)), []
    try:
        futures = {pool.submit(assess, job, folder.release, runner, scratch): job for job in jobs}
        import_module("coursekit.classroom.paper")  # for later, while the first notebooks run
        with tqdm(total=len(jobs), desc="Grading", leave=False, disable=None) as bar:
            for future in as_completed(futures):
                run, job = future.result(), futures[future]
                entry.enter_run(folder, run)
                if run.notebook or run.submission.problems != job.submission.problems:
                    bar.write(_report(run, folder.release))
                runs.append(run)
                bar.update()
    except KeyboardInterrupt:
        print("Interrupted. The same command carries on from here.")
        raise
    finally:
        runner.stop()
        pool.shutdown(cancel_futures=True)
    return runs


def _report(run: Run, release: Release) -> str:
    submission, newest = run.submission, release.newest
    words = [f"{submission.name}:"]
    if run.notebook and submission.is_graded:
        checks = {name: worth for name, worth in newest.points.items() if name not in newest.guides}
        earned = {name: submission.result.earned(name, worth) for name, worth in checks.items()}
        sure = sum(points or 0 for points in earned.values())
        words.append(f"{sure:g} of {sum(checks.values()):g} automatic points.")
        if waiting := [name for name, points in earned.items() if points is None]:
            words.append(f"Left for you to decide: {', '.join(waiting)}.")
    return " ".join([*words, *submission.problems])
