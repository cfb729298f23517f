"""grades.csv as an editor of the marks. Here no kernel runs, and checks pass."""

import os
from pathlib import Path

import pytest

from coursekit.classroom import UserError
from coursekit.classroom.export import feedback
from coursekit.classroom.gradebook.folder import MarksFolder
from coursekit.classroom.gradebook.tables import as_typed, guarded
from support.classes import (
    BY_HAND,
    RIGHT,
    A,
    answered,
    copy_of,
    grade,
    in_browser,
    mark_all,
    own_work,
    page,
    read_csv,
    rows,
    run,
    save,
    two_graded,
    type_in,
    uploaded,
    write,
)


@pytest.fixture
def out(tmp_path, ran):
    return two_graded(tmp_path)


@pytest.mark.parametrize(
    "saving",
    [{"delimiter": ";", "encoding": "cp1252"}, {"delimiter": "\t", "encoding": "utf-16"}],
    ids=["semicolons", "tabs"],
)
def test_the_sheet_may_be_rearranged_and_added_to(out, saving):
    first, second = read_csv(out / "grades.csv")
    first |= BY_HAND | {"a_argument": "4,5", "My Notes": "see me", "part_b": "7,00"}
    table = [second, {}, first, {"student": "Student C", "total": "12"}]
    write(out, [dict(reversed(row.items())) for row in table], title="Set 3\n\n", **saving)
    typed = (out / "grades.csv").read_bytes()
    for _ in range(2):
        assert run("export", out) == 0
        assert uploaded(out) == {"Participant 1": "18.5"}
        assert rows(out)["Student A"]["My Notes"] == "see me"
        assert rows(out)["Student C"]["total"] == "12"
    assert [path.read_bytes() for path in (out / "edited").iterdir()] == [typed]


def test_what_replaces_a_mark_is_named_and_the_rest_only_counted(out, capsys):
    capsys.readouterr()
    type_in(out, "Student A", **BY_HAND, b_step="1")
    assert run("export", out) == 0
    assert capsys.readouterr().out.splitlines()[:2] == [
        "From grades.csv: Student A has 1 for b_step, in place of 3.",
        "Cells newly filled in grades.csv: 4.",
    ]


@pytest.mark.parametrize(
    "text, why",
    [
        ("30", "30 is outside 0 to 3"),
        ("-1", "-1 is outside 0 to 3"),
        ("1/3", "1/3 is not a number"),
    ],
)
def test_a_slip_stays_in_its_cell_and_holds_the_upload_back(out, capsys, text, why):
    type_in(out, "Student A", **BY_HAND, b_step=text)
    for _ in range(2):
        assert run("export", out) == 0
        assert rows(out)["Student A"]["b_step"].lstrip("'") == text and uploaded(out) == {}
        assert f"Student A is held back: b_step: {why}." in capsys.readouterr().out
    type_in(out, "Student A", b_step="3")
    assert run("export", out) == 0 and uploaded(out) == {"Participant 1": "18.5"}


def test_a_deleted_sheet_comes_back_and_an_unreadable_one_is_left_alone(out, capsys):
    type_in(out, "Student A", **BY_HAND, adjustment="1")
    run("export", out)
    (out / "grades.csv").unlink()
    assert run("export", out) == 0 and rows(out)["Student A"]["total"] == "19.5"
    (out / "grades.csv").write_text("A,4\n")
    assert run("export", out) == 1 and "no header" in capsys.readouterr().err
    assert (out / "grades.csv").read_text() == "A,4\n"


@pytest.mark.parametrize("name", ["grades.xlsx", "grades.ods", "Copy of grades.xlsx"])
def test_no_total_is_uploaded_past_a_sheet_that_was_saved_as_a_workbook(out, capsys, name):
    type_in(out, "Student A", **BY_HAND)
    assert run("export", out) == 0 and uploaded(out)
    os.utime(out / "grades.csv", (1e9, 1e9))
    (out / name).write_bytes(b"PK")
    assert run("export", out) == 1 and f"{name} is newer" in capsys.readouterr().err
    assert not list(out.glob("upload/*.csv"))
    type_in(out, "Student A", adjustment="1")  # saved as CSV after all
    assert run("export", out) == 0 and uploaded(out) == {"Participant 1": "19.5"}


@pytest.mark.parametrize(
    "name", ["grades (Bo's conflicted copy).csv", "grades-LAPTOP.csv", "Copy of grades.csv"]
)
def test_a_sync_clients_copy_of_the_sheet_stops_the_command(out, capsys, name):
    mark_all(out)
    (out / name).write_bytes((out / "grades.csv").read_bytes())
    stops(out, capsys, f"{name} is a second sheet")
    (out / name).rename(out / "Grades-PHYS414-Set 3-71.csv")  # as Moodle calls its worksheet
    save(out, {"._grades.csv": "macOS", "~$grades.xlsx": "Excel", ".~lock.grades.csv#": "Calc"})
    assert run("export", out) == 0 and len(uploaded(out)) == 2


def test_a_bonus_goes_through_adjustment(out):
    type_in(out, "Student A", **BY_HAND, adjustment="+0,5")
    type_in(out, "Student B", **BY_HAND, adjustment="late")
    assert run("export", out) == 0 and uploaded(out) == {"Participant 1": "19"}


def test_comments_go_both_ways(out):
    typed = "- w1*x1 + w2*x2\n- is $\\rho < 1$?"
    in_browser(out, "moodle-2", comment_a_argument="=From the browser")
    type_in(out, "Student A", comment_b_loop=typed)
    for _ in range(2):
        assert run("export", out) == 0
        assert MarksFolder(out).rows()["moodle-1"].comments["b_loop"] == typed
        assert rows(out)["Student A"]["comment_b_loop"] == f"'{typed}"
        assert rows(out)["Student B"]["comment_a_argument"] == "'=From the browser"
    in_browser(out, "moodle-2", comment_a_argument="One.")
    type_in(out, "Student B", comment_a_argument="Another.")
    mark_all(out)
    assert rows(out)["Student B"]["comment_a_argument"] == "Another.\nOne."
    assert len(uploaded(out)) == 2


def test_a_comment_on_an_answer_that_was_replaced_says_so(out):
    in_browser(out, "moodle-1", comment_a_argument="No proof.", comment_c_comparison="Close?")
    assert grade(out.parent, {A: answered(RIGHT | {"a_argument": "A proof."})}) == 0
    (note,) = [cell for cell in page(out, "Student A").split("> **") if "latest files" in cell]
    assert note.startswith("a") and "No proof" in note
    in_browser(out, "moodle-1", comment_a_argument="No proof.")
    assert run("export", out) == 0 and "latest files" not in page(out, "Student A")


def test_an_old_sheet_confirms_no_mark_for_a_new_answer(out):
    mark_all(out)
    old = read_csv(out / "grades.csv")
    assert grade(out.parent, {A: answered(RIGHT | {"a_argument": "Anew."})}) == 0
    write(out, old)
    assert run("export", out) == 0 and list(uploaded(out)) == ["Participant 2"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-8", "utf-16"])
def test_a_letter_changed_in_a_question_is_a_change(out, encoding):
    for comment in ("Is σ right?", "Is ρ right?"):
        first, second = read_csv(out / "grades.csv")
        write(out, [first | {"comment_a_argument": comment}, second], encoding)
        assert run("export", out) == 0 and rows(out)["Student A"]["comment_a_argument"] == comment


@pytest.mark.parametrize("comment", ["½ off", "Très bien", "é", "A factor ½, café’s “naïve” – 5°"])
def test_excels_plain_csv_keeps_its_accents(out, comment):
    first, second = read_csv(out / "grades.csv")
    write(out, [first | {"comment_b_step": comment}, second], encoding="cp1252")
    assert run("export", out) == 0 and comments(out)["b_step"] == comment


@pytest.mark.parametrize("editor", [in_browser, type_in])
def test_clearing_a_cell_clears_it(out, editor):
    typed = {"adjustment": "-2", "comment_b_step": "Neat.", "belongs_to": "2"}
    editor(out, "moodle-1", **BY_HAND, **typed)
    assert run("export", out) == 0
    type_in(out, "moodle-1", **dict.fromkeys(typed, ""))
    for _ in range(2):
        assert run("export", out) == 0 and uploaded(out) == {"Participant 1": "18.5"}
        assert not any(rows(out)["Student A"][column] for column in typed)


@pytest.mark.parametrize(
    "question, why",
    [("a_argument", ""), ("b_step", "b_step: it was cleared, and the check gave 3")],
)
def test_a_cleared_mark_waits(out, capsys, question, why):
    mark_all(out)
    type_in(out, "Student A", **{question: ""})
    assert run("export", out) == 0 and list(uploaded(out)) == ["Participant 2"]
    row = rows(out)["Student A"]
    assert (row[question], row["held_back"]) == ("", why) and question in row["to_mark"]
    assert f"{question} is cleared for Student A" in capsys.readouterr().out


def test_a_sheet_that_is_saved_during_export_is_read_again(out, monkeypatch):
    mark_all(out)
    real = feedback.write_pages

    def meanwhile(*arguments):
        monkeypatch.setattr(feedback, "write_pages", real)
        type_in(out, "Student A", a_argument="1")
        real(*arguments)

    monkeypatch.setattr(feedback, "write_pages", meanwhile)
    assert run("export", out) == 0 and uploaded(out)["Participant 1"] == "15"
    assert rows(out)["Student A"]["a_argument"] == "1"


def test_a_sheet_that_excel_holds_open_is_not_half_read(out, monkeypatch, capsys):
    def locked(path, mode="r", *rest, real=Path.open, **options):
        if mode == "r+b":
            raise PermissionError(13, "Permission denied")
        return real(path, mode, *rest, **options)

    type_in(out, "Student A", **BY_HAND)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", locked)
        assert run("export", out) == 1 and "Save and close it" in capsys.readouterr().err
    type_in(out, "Student A", a_argument="4")
    assert run("export", out) == 0 and uploaded(out) == {"Participant 1": "18"}


def test_a_deleted_column_is_ours_to_restore_or_theirs_to_remove(out):
    type_in(out, "Student A", **BY_HAND, Remark="=A1", Spare="")
    assert run("export", out) == 0 and rows(out)["Student A"]["Remark"] == "=A1"
    table = read_csv(out / "grades.csv")
    write(out, [{c: row[c] for c in row if c not in ("Remark", "a_argument")} for row in table])
    assert run("export", out) == 0 and uploaded(out) == {"Participant 1": "18.5"}
    assert list(rows(out)["Student A"])[-2:] == ["version", "Spare"]


def comments(out, key="moodle-1"):
    return MarksFolder(out).rows()[key].comments


def stops(out, capsys, *words):
    """The command names the cause, reads nothing, and leaves the sheet and no upload."""
    sheet, entries = (out / "grades.csv").read_bytes(), MarksFolder(out).store.entries()
    assert run("export", out) == 1
    said = capsys.readouterr().err
    assert all(word in said for word in words), said
    assert (out / "grades.csv").read_bytes() == sheet and not list(out.glob("upload/*"))
    assert MarksFolder(out).store.entries() == entries


def swapped(column):
    return lambda a, b: [a | {column: b[column]}, b | {column: a[column]}]


DOUBTS = {
    "names sorted alone": (swapped("student"), "line 2 (Student B): that is another row's name"),
    "ids sorted alone": (swapped("id"), "line 3 (Student B): this folder wrote no line"),
    "a row copied": (
        lambda a, b: [a, b, a | {"student": "李娜"}],
        "lines 2 and 4 have the same id",
    ),
    "no version": (lambda a, b: [a, {}, b | {"version": ""}], "line 4 (Student B): this folder"),
    "no id": (lambda a, b: [a, b | {"id": ""}], "line 3 (Student B): it has a row's name"),
    "a second line": (lambda a, b: [a, b, {"student": "student b"}], "line 4 (student b)"),
    "a sum": (lambda a, b: [a, b | {"total": "17"}], "line 3 (Student B): 17 is typed under total"),
    "two columns": (lambda a, b: [a | {"A argument": "2"}, b], "two columns called a_argument"),
    "a long cell": (lambda a, b: [a, b | {"comment_b_step": "x" * 40_000}], "line 3"),
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_a_doubt_stops_the_command_and_names_the_line(out, capsys, doubt):
    mark_all(out)
    first, second = read_csv(out / "grades.csv")
    first["a_argument"] = "1"
    spoil, cause = DOUBTS[doubt]
    write(out, spoil(first, second))
    stops(out, capsys, cause)
    write(out, [first, second])
    assert run("export", out) == 0
    assert uploaded(out) == {"Participant 1": "15", "Participant 2": "18.5"}


def test_a_column_of_marks_that_was_sorted_alone_stops_the_command(tmp_path, ran, capsys):
    assert grade(tmp_path, {f"{name}.ipynb": own_work(name) for name in "ABCD"}) == 0
    out = tmp_path / "marks"

    def type_column(*points):
        table = read_csv(out / "grades.csv")
        write(out, [row | {"a_argument": n} for row, n in zip(table, points, strict=True)])

    type_column("4.5", "1", "", "5")
    assert run("export", out) == 0
    type_column("1", "4,50", "5", "")
    stops(out, capsys, "a_argument: its cells have only traded places")
    for points in [("1", "4.5", "", "5"), ("1", "4.5", "5", "")]:  # as the message advises
        type_column(*points)
        assert run("export", out) == 0
        assert tuple(row["a_argument"] for row in rows(out).values()) == points


def test_another_copys_sheet_is_not_ours(out, capsys):
    in_browser(copy := copy_of(out, "copy"), "moodle-1", a_argument="2")
    assert run("export", copy) == 0
    write(out, read_csv(copy / "grades.csv"))
    stops(out, capsys, "line 2", "coursekit merge")


def test_a_name_may_be_annotated_and_a_sum_may_agree(tmp_path, ran):
    name = "Александра Константиновна Преображенская"
    assert grade(tmp_path, {f"{name}.ipynb": answered()}) == 0
    (row,) = read_csv((out := tmp_path / "marks") / "grades.csv")
    typed = BY_HAND | {"student": f"{name} (resit)", "total": "18,5", "total_a": "4.5"}
    write(out, [row | typed | {"a_argument": ""}])
    assert run("export", out) == 0 and rows(out)[name]["total"] == "18.5"


def test_the_header_may_be_retyped(out):
    table = [row | BY_HAND for row in read_csv(out / "grades.csv")]
    write(out, [{c.replace("_", " ").title(): row[c] for c in row} for row in table])
    assert run("export", out) == 0 and len(uploaded(out)) == 2


def test_neither_of_two_marks_for_one_answer_counts_until_a_person_chooses(out):
    type_in(out, "Student A", **BY_HAND | {"a_argument": "3"})
    in_browser(out, "moodle-1", a_argument="4")
    assert run("export", out) == 0 and not uploaded(out)
    assert "different points were typed, so choose 3 or 4" in rows(out)["Student A"]["held_back"]
    type_in(out, "Student A", a_argument="4")
    assert run("export", out) == 0 and uploaded(out) == {"Participant 1": "18"}


def test_points_typed_in_an_old_sheet_are_for_the_old_answer(out):
    old = [row | BY_HAND for row in read_csv(out / "grades.csv")]
    assert grade(out.parent, {A: answered(RIGHT | {"a_argument": "Anew."})}) == 0
    write(out, old)
    assert run("export", out) == 0 and list(uploaded(out)) == ["Participant 2"]
    assert rows(out)["Student A"]["to_mark"] == "a_argument (out of 5)"


def test_a_sheet_that_was_left_open_neither_clears_nor_restores_without_a_word(out, capsys):
    mark_all(out)
    left_open = read_csv(out / "grades.csv")
    left_open[0]["adjustment"] = "-2"
    write(out, left_open)
    assert run("export", out) == 0
    in_browser(out, "moodle-1", a_argument="3")
    left_open[1]["adjustment"] = "-1"
    write(out, left_open)
    assert run("export", out) == 0
    assert uploaded(out) == {"Participant 1": "15", "Participant 2": "17.5"}

    left_open[0]["adjustment"] = ""  # or else it is an older copy, that never had the -2
    write(out, left_open)
    stops(out, capsys, "line 2", "may be an old copy", "move it out of the folder")
    (out / "grades.csv").unlink()
    assert run("export", out) == 0 and uploaded(out)["Participant 1"] == "15"
    type_in(out, "Student A", adjustment="")
    assert run("export", out) == 0 and uploaded(out)["Participant 1"] == "17"


@pytest.mark.parametrize(
    "text", ["3/4", "1-2", "50%", "true", "WAHR", "Mar 4", "007", "-2 if late", "=A1", "'tis", "$5"]
)
def test_text_is_written_so_that_a_spreadsheet_leaves_it_alone(text):
    assert guarded(text) == f"'{text}" and as_typed(guarded(text)) == text


def test_a_flag_and_a_comment_are_text_in_the_sheet(out):
    in_browser(out, "moodle-1", flag="-2 if late", comment_b_step="3/4", comment_b_loop="Well put.")
    assert run("export", out) == 0
    row = rows(out)["Student A"]
    cells = [row[column] for column in ("flag", "comment_b_step", "comment_b_loop")]
    assert cells == ["'-2 if late", "'3/4", "Well put."]
    type_in(out, "Student A", comment_b_step="'3/4 is right", flag="-2 if late")
    assert run("export", out) == 0 and comments(out)["b_step"] == "3/4 is right"
    assert len(MarksFolder(out).rows()["moodle-1"].history("flag")) == 1


def test_a_spreadsheet_that_drops_tabs_changes_no_comment(out):
    in_browser(out, "moodle-1", comment_b_step=(comment := "Try:\nif r < 1:\treturn w"))
    assert run("export", out) == 0
    type_in(
        out, "Student A", comment_b_step=rows(out)["Student A"]["comment_b_step"].replace("\t", "")
    )
    assert run("export", out) == 0 and comments(out)["b_step"] == comment


def saved_as(out, encoding):
    sheet = out / "grades.csv"
    sheet.write_bytes(sheet.read_bytes().decode("utf-8-sig").encode(encoding, errors="replace"))


def test_a_letter_that_plain_csv_lacks_is_not_lost(out):
    in_browser(out, "moodle-1", comment_a_argument=(comment := "Is ρ ≥ 1? Très bien 👍"))
    for encodings in (["cp1252"], ["cp1252", "utf-8-sig"]):
        assert run("export", out) == 0
        text = (out / "grades.csv").read_text("utf-8-sig").encode("cp1252", "replace")
        (out / "grades.csv").write_bytes(text.decode("cp1252").encode(encodings[-1]))
        assert run("export", out) == 0 and comments(out)["a_argument"] == comment


@pytest.mark.parametrize(
    "encoding, comment",
    [("shift_jis", "よくできました"), ("gbk", "很好"), ("cp1250", "Błąd w znaku")],
)
def test_another_countrys_code_page_garbles_no_comment(out, capsys, encoding, comment):
    in_browser(out, "moodle-1", comment_a_argument=comment)
    mark_all(out)
    saved_as(out, encoding)
    stops(out, capsys, "line 2", "comment_a_argument", comment, "CSV UTF-8")


def test_plain_csv_does_not_replace_a_comment_that_had_other_letters(out, capsys):
    in_browser(out, "moodle-1", comment_a_argument="Is ρ right?")
    assert run("export", out) == 0
    type_in(out, "Student A", comment_a_argument="Is ρ wrong?")
    saved_as(out, "cp1252")
    stops(out, capsys, "line 2", "Is ρ right?")


def test_names_in_a_code_page(tmp_path, ran, capsys):
    assert grade(tmp_path, {f"{name}.ipynb": own_work(name) for name in ("Łukasz", "张伟")}) == 0
    out = tmp_path / "marks"
    table = [row | BY_HAND for row in read_csv(out / "grades.csv")]
    sorted_alone = swapped("student")(*table)
    for lines, encoding, cause in [(sorted_alone, "cp1252", "another"), (table, "cp1250", "UTF-8")]:
        write(out, lines)
        saved_as(out, encoding)
        stops(out, capsys, "line 2", cause)
    write(out, table)
    saved_as(out, "cp1252")
    assert run("export", out) == 0 and [row["total"] for row in rows(out).values()] == ["18.5"] * 2


def test_a_total_that_cancels_is_0(out):
    points = dict(zip(BY_HAND, ["3", "1.8", "1", "0.6"], strict=True))
    type_in(out, "Student A", **points, adjustment="-16.4")
    assert run("export", out) == 0 and rows(out)["Student A"]["total"] == "0"


@pytest.mark.parametrize("text", ["a\0b", "x" * 140_000], ids=["NUL", "long"])
def test_what_the_sheet_could_not_hold_is_refused_when_it_is_typed(out, text):
    with pytest.raises(UserError, match="control character, or over 32,000"):
        in_browser(out, "moodle-1", comment_a_argument=text)
