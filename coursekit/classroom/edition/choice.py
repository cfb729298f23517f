"""Which release a class is graded with: the marks folder's own, unless flags name a revision."""

import sys
from pathlib import Path

from coursekit.classroom import UserError
from coursekit.classroom.edition import stored
from coursekit.classroom.edition.stored import Release, wording_of

_OTHER = (
    "that is another edition than the class was given. Name the right one with --from. If it is a "
    "correction, add --again to take it as a revision; the marks that you typed are kept."
)


def choose(
    kept: Release | None,
    offered: Release | None,
    source: Path | None,
    settings: Path | None,
    again: bool,
) -> Release:
    """From the marks folder's release and the one that is stored in `source`, where there are any.

    The revisions that are `kept` keep their places.
    """
    folder = source or Path.cwd()
    if offered is None:
        return _with_built(kept, source, settings, again)
    release = _joined(kept, offered, again) if kept else offered
    has_source = (folder / "edition.ipynb").is_file()
    edited = has_source and offered.made_from != stored.inputs_in(folder)
    is_current = offered.newest.wording == release.newest.wording
    if settings or (again and edited and is_current):
        return _with_built(release, source, settings, again)
    if edited and offered.made_from and is_current:
        print(
            f"Warning: {folder} was edited after its release, and the edits are not used. "
            f'To make them a revision, run: coursekit release NEW --revise "{folder}"',
            file=sys.stderr,
        )
    return release


def _joined(kept: Release, offered: Release, again: bool) -> Release:
    """The marks folder's release, with the offered revisions that it lacks."""
    first, *later = offered.revisions
    if not kept.has(first.wording):
        if not again:
            raise UserError(_OTHER)
        kept = kept.revised(first)
    for revision in later:
        if revision not in kept.revisions:
            kept = kept.revised(revision)
    if kept.newest.wording != offered.newest.wording:
        print("The marks folder has a later revision than --from names, and keeps it.")
    return kept


def _with_built(
    release: Release | None, source: Path | None, settings: Path | None, again: bool
) -> Release:
    """Build what the flags name. In a new folder, the class's notebooks must vouch for it."""
    from coursekit.classroom.edition import build

    if release is None:
        return Release([build.load(settings, source).revision])
    made = build.load(settings, source, release.newest)
    wording = wording_of(made.student)
    if again and wording != release.newest.wording:
        return release.revised(made.revision)
    if not release.has(wording):
        raise UserError(_OTHER)
    return release
