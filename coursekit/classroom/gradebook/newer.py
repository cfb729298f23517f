"""Who has a newer attempt in Moodle than the one that was downloaded, as its worksheet shows.

The worksheet's times are in the teacher's zone, and a download's files are dated in the server's.
Neither says which that is, but most students hand in as they upload, which gives the difference.
"""

from pathlib import Path
from statistics import median_low

from coursekit.classroom.gradebook.roster import Roster
from coursekit.classroom.gradebook.row import Row
from coursekit.classroom.gradebook.store import ROSTER_GIVEN, Store
from coursekit.classroom.submissions.download import Delivery
from coursekit.classroom.submissions.names import MOODLE

# By Moodle's number: the date of the newest file in the last download that had them, and the time
# on any worksheet that is older than that download.
Downloads = dict[str, tuple[float, float]]
NOTE = "downloads"
_MINUTE = 60  # the worksheet has no seconds
_QUARTER = 15 * _MINUTE


def note(store: Store, deliveries: list[Delivery], download: Path, roster: Roster | None) -> None:
    """Remember up to when a download that has been graded is known to hold everything."""
    deliveries = [delivery for delivery in deliveries if delivery.system == MOODLE]
    dates = [int(origin.order) for delivery in deliveries for origin in delivery.origins.values()]
    is_newer = download.stat().st_mtime > store.note(ROSTER_GIVEN, 0)
    downloads, newest = store.note(NOTE, {}), max(dates, default=0)
    for delivery in deliveries:
        date, shown = downloads.get(delivery.system_id, (0, 0))
        if roster and is_newer:
            shown = roster.handed_in(delivery.name, delivery.system_id)
        downloads[delivery.system_id] = max(date, newest), shown
    store.save_note(NOTE, downloads)


def hold(rows: list[Row], worksheet: Roster, downloads: Downloads) -> None:
    downloaded = [row.submission for row in rows if row.submission.system == MOODLE]
    times = {one.id: worksheet.handed_in(one.name, one.system_id) for one in downloaded}
    dates = {one.id: int(one.upload) for one in downloaded if one.upload and times[one.id]}
    zone = _usual([times[key] - date for key, date in dates.items()])
    unnoted = max(dates.values(), default=0), 0  # for what an earlier version graded
    for row in rows:
        newest, shown = downloads.get(row.submission.system_id, unnoted)
        if any(worksheet.cell(one, "status").lower().startswith("reopened") for one in row.owners):
            row.held_back.append(
                f"Moodle has reopened the attempt of {row.name}, and would give the total to the "
                "new one. Grade that once it is handed in, or type the total in Moodle"
            )
        elif times.get(row.submission.id, 0) > max(newest + zone + 2 * _MINUTE, shown):
            row.held_back.append(
                f"{row.name} has handed in since the newest file of the download, by Moodle's "
                "worksheet. Download the submissions again, after the worksheet, and grade them"
            )


def _usual(gaps: list[float]) -> float:
    """The gap that at least half of a class have, to the nearest that zones can, or else 0."""
    zones = [round(gap / _QUARTER) * _QUARTER for gap in gaps]
    middle = median_low(zones or [0])
    return middle if len(zones) > 1 and 2 * zones.count(middle) >= len(zones) else 0
