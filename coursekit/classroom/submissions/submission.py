"""What is known of one submission, apart from what a person types."""

from dataclasses import dataclass, field
from enum import StrEnum

from coursekit.classroom.submissions import names
from coursekit.classroom.submissions.download import Delivery


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"  # or left blank, with no cause for doubt
    WAITS = "waits"  # for a person


@dataclass(frozen=True)
class Result:
    """What the run gave. Each dict is by question."""

    folder: str = ""  # of the notebook as it ran; it differs from one run to the next
    revision: int = 0  # the one that the work was set into
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    why_waiting: dict[str, str] = field(default_factory=dict)  # if not merely unmarked
    mistakes: dict[str, str] = field(default_factory=dict)
    missing_packages: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    beside: list[str] = field(default_factory=list)  # the pictures, modules and so on that it had
    beside_digest: str = ""  # of their contents
    answer_digests: dict[str, str] = field(default_factory=dict)  # of what each mark rests on
    word_digests: dict[str, str] = field(default_factory=dict)  # blind to spacing and case

    def earned(self, question: str, worth: float) -> float | None:
        """The points that need no person, or None if one must decide."""
        outcome = self.outcomes.get(question, Outcome.WAITS)
        return {Outcome.PASSED: worth, Outcome.FAILED: 0.0, Outcome.WAITS: None}[outcome]


@dataclass
class Submission:
    """What was received."""

    id: str
    name: str
    system: str = ""
    system_id: str = ""
    name_key: str = ""  # shared by those whose files have the same name and folder
    late: bool = False

    deliveries: list[str] = field(default_factory=list)  # folders under received/, oldest first
    files: list[str] = field(default_factory=list)  # all that came, as the downloads name them
    notebooks_seen: list[str] = field(default_factory=list)  # a digest of each notebook in them
    other_files_digest: str = ""
    file_problems: list[str] = field(default_factory=list)  # which no rerun changes
    unreadable_arrivals: int = 0  # how often something new came that could not be graded

    file: str = ""  # the one that counts
    delivery: str = ""  # the one that it came in
    upload: str = ""  # its number or time, where the system gives one
    notebook_digest: str = ""  # empty if there was no notebook to grade
    outputs_digest: str = ""  # of those that it was saved with

    result: Result = field(default_factory=Result)

    @property
    def is_graded(self) -> bool:
        return bool(self.notebook_digest)

    @property
    def problems(self) -> list[str]:
        """The student sees these too."""
        return list(dict.fromkeys(self.result.problems + self.file_problems))


def submissions_of(delivery: Delivery, everyone: dict[str, Submission]) -> list[Submission]:
    """The one of a student whom a system knows, or else those whose files had this name."""
    if not delivery.system:
        return [one for one in everyone.values() if not one.system and one.name_key == delivery.id]
    who = delivery.system, delivery.system_id
    numbered = [one for one in everyone.values() if (one.system, one.system_id) == who]
    named = [one for one in numbered if one.name == delivery.name]  # two names may be two people
    blind = names.participant(delivery.system_id)  # but this is anyone's, until they are revealed
    return named or [one for one in numbered if blind in (one.name, delivery.name)]
