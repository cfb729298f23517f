"""One page about the class, for the instructor alone."""

from collections import Counter
from dataclasses import dataclass
from statistics import mean

from coursekit.classroom import templates
from coursekit.classroom.gradebook.folder import MarksFolder, write_if_new
from coursekit.classroom.gradebook.row import Row

PAGE = "class.html"
_STEPS = 10  # of a question's points, between its first bar and its last


@dataclass(frozen=True)
class Spread:
    name: str
    out_of: float
    points: list[float]
    waiting: int

    @property
    def mean(self) -> float:
        return mean(self.points)

    @property
    def bars(self) -> list[tuple[float, int]]:
        """Each tenth of the points, and how many marks are nearest to it."""
        width = self.out_of / _STEPS or 1
        counts = Counter(min(int(points / width + 0.5), _STEPS) for points in self.points)
        return [(n * self.out_of / _STEPS, counts[n]) for n in range(_STEPS + 1)]


def write(folder: MarksFolder, rows: list[Row], absent: list[str]) -> None:
    newest = folder.release.newest
    spreads = [_spread("total", sum(newest.points.values()), [row.total for row in rows])]
    for name, out_of in newest.points.items():
        spreads.append(_spread(name, out_of, [row.marks[name].points for row in rows]))

    mistakes: Counter[str] = Counter()
    twins = set()
    for row in rows:
        mistakes.update(set(row.submission.result.mistakes.values()))
        for question, others in row.same_as.items():
            twins.add((question, tuple(sorted([row.name, *others]))))
    page = templates.render(
        PAGE,
        title=newest.title,
        rows=rows,
        spreads=spreads,
        mistakes=sorted(mistakes.items(), key=lambda pair: (-pair[1], pair[0])),
        twins=sorted(twins),
        absent=absent,
    )
    write_if_new(folder.out / PAGE, page.encode(errors="replace"))


def _spread(name: str, out_of: float, marks: list[float | None]) -> Spread:
    points = [mark for mark in marks if mark is not None]
    return Spread(name, out_of, points, len(marks) - len(points))
