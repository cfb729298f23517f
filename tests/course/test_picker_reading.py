"""The picker shows how it read a file, lets that be changed, and gives advice that works."""

import csv
import io
import random
import re
import shutil
from pathlib import Path

import openpyxl
import pytest

from coursekit.picker.dataset import NoData
from support import STORED
from support.picking import after_restart, fresh_picker, pick, upload, words

RELEASED = STORED / "picker"
X, Y = [[11, 13], [12, 18], [19, 27], [18, 20], [14, 23], [16, 28]], [0, 0, 1, 1, 0, 1]
MARKS = "".join(
    f"s{n},{a},{b},{['fail', 'pass'][y]}\n" for n, ((a, b), y) in enumerate(zip(X, Y, strict=True))
)
NAMES, YEARS = "name,hours,score,result\n", "name,2019,2020,result\n"
PLAIN = "".join(f"{a},{b},{y}\n" for (a, b), y in zip(X, Y, strict=True))


@pytest.fixture
def picker(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return fresh_picker()


def send(picker, text):
    upload(picker, "marks.csv", text.encode())


def pick_header(picker, row):
    texts = [text for text, _ in picker.form.lists["header"].options]
    pick(picker, {"header": next(text for text in texts if text.startswith(f"{row}:"))})


def assert_marks(picker, features=("hours", "score")):
    for chosen in (picker.read(), after_restart().read()):
        assert (chosen.x.tolist(), chosen.y.tolist(), chosen.features) == (X, Y, features)
        assert chosen.warnings == []


@pytest.mark.parametrize(
    "text, features",
    [
        (YEARS + MARKS, ("2019", "2020")),
        (NAMES.replace("\n", ",2024\n") + MARKS.replace("\n", ",7\n"), ("hours", "score")),
    ],
    ids=["years as names", "a year over a column that nobody wants"],
)
def test_a_header_with_numbers_in_it_is_asked_about(picker, text, features):
    send(picker, text)
    with pytest.raises(NoData, match="is row 1 the header. It has '.*', unlike any other row"):
        picker.read()
    assert (
        picker.form.lists["header"].value is None
        and picker.form.lists["class 0"].layout.display == "none"
    )
    pick_header(picker, "row 1")
    pick(picker, {"feature 1": features[0], "feature 2": features[1], "class 1": "pass"})
    assert_marks(picker, features)


def test_a_header_of_numbers_alone_is_asked_about_once_the_label_is_known(picker):
    send(picker, "2019,2020,2021\n" + PLAIN)
    pick(picker, {"label": "column C"})
    with pytest.raises(NoData, match="is row 1 the header. It has '2021'"):
        picker.read()
    pick_header(picker, "row 1")
    assert_marks(picker, ("2019", "2020"))


def test_the_answer_may_be_that_it_is_a_point(picker):
    send(picker, "s9,10,10,absent\n" + MARKS)
    pick(picker, {"header": "none", "label": "column D", "class 1": "pass"})
    pick(picker, {"class 0": "all the others"})
    assert after_restart().read().x.tolist() == [[10, 10], *X]


@pytest.mark.parametrize("text", [MARKS, PLAIN, "Marks, 2026\n" + NAMES + MARKS, "1,2,a\n3,4,b\n"])
def test_an_ordinary_top_row_raises_no_question(picker, text):
    send(picker, text)
    assert (
        "header" not in words(picker.form.status) and picker.form.lists["header"].value is not None
    )


BESIDE = NAMES.replace("\n", ",,,\n") + MARKS.replace("\n", ",,,\n").replace(",,,", ",,mean,15", 1)


def test_a_header_with_blank_cells_is_the_header(picker):
    send(picker, BESIDE)
    pick(picker, {"class 1": "pass"})
    assert_marks(picker)


def test_the_guess_is_shown_and_another_header_can_be_chosen(picker):
    send(picker, "Marks <b>\n\n" + NAMES + "id,h,points,grade\n" + MARKS)
    assert picker.form.lists["header"].label == "row 4: id, h, points, grade"
    assert words(picker.form.preview).startswith(
        "The data is 6 rows, from row 5 to row 10, split at commas. Row 1 is left out: Marks <b> "
        "Row 3 is left out: name, hours, score, result header, row 4 id h points grade row 5 s0 11"
    )
    pick_header(picker, "row 3")
    pick(picker, {"class 1": "pass"})
    assert "Row 4 is left out" in words(picker.form.preview)
    assert_marks(picker)


def test_a_row_taken_for_the_header_can_be_made_a_point(picker):
    send(picker, "0,1,2\n" + PLAIN)
    assert picker.form.lists["header"].label == "row 1: 0, 1, 2"
    assert_marks(picker, ("column A", "column B"))
    pick(picker, {"header": "none", "label": "column C", "class 1": "1"})
    pick(picker, {"class 0": "all the others"})
    assert picker.read().x.tolist() == [[0, 1], *X]


def test_the_list_settles_a_file_that_the_reader_refuses(picker):
    send(picker, "2026,12\n" + PLAIN)
    with pytest.raises(NoData, match="line 1: it has 2 value"):
        picker.read()
    pick_header(picker, "row 1")
    assert_marks(picker, ("column A", "column B"))  # two names cannot be matched to three columns


def test_the_last_row_cannot_be_the_header(picker):
    send(picker, "1,2,0\n3,4,1\n")
    pick_header(picker, "row 2")
    with pytest.raises(NoData, match="no data is left"):
        picker.read()
    pick(picker, {"header": "none", "label": "column C"})
    assert picker.read().y.tolist() == [0, 1]


def test_an_answer_lapses_when_that_row_is_deleted(picker):
    send(picker, YEARS + MARKS)
    pick_header(picker, "row 1")
    pick(picker, {"class 1": "pass"})
    Path("data/uploads/marks.csv").write_text(MARKS)
    assert_marks(picker, ("column B", "column C"))


def test_all_the_others_are_listed_and_counted(picker):
    send(picker, NAMES + MARKS + "s7,1,2,absent\ns8,3,4,Absent\ns9,5,6,$ill$\n")
    pick(picker, {"label": "result"})
    assert words(picker.form.tally).startswith(
        "Labels: fail (3 rows), pass (3 rows), absent (2 rows)"
    )
    pick(picker, {"class 1": "pass", "class 0": "all the others"})
    others = "fail (3 rows), absent (2 rows), $ill$ (1 row)"
    assert words(picker.form.tally) == f"Class 1: pass (3 rows) Class 0: {others}"
    assert picker.read().source().endswith(f"all the others). The others are {others}")
    pick(picker, {"class 0": "fail"})
    assert words(picker.form.tally).endswith("Left out: absent (2 rows), $ill$ (1 row)")


@pytest.mark.parametrize("by_hand", [{}, {"feature 1": "v", "feature 2": "u"}])
def test_a_new_label_leaves_the_features_alone(picker, by_hand):
    send(picker, "u,v,y,sex\n1.5,2,0,m\n2.5,3,1,f\n3.5,1,1,m\n")
    pick(picker, by_hand)
    features = picker.read().features
    pick(picker, {"label": "u"})  # as the arrow keys do on their way
    pick(picker, {"label": "sex", "class 1": "f"})
    assert picker.read().features == after_restart().read().features == features
    assert picker.read().y.tolist() == [0, 1, 0]


def test_a_choice_stored_by_version_2_opens(picker):
    pets = "name,height,mass,age,kind\na,20,3,1,Cat\nb,24,5,9,cat\nc,50,20,4,Dog\nd,60,30,2,Dog\n"
    upload(picker, "pets.csv", f"{pets}e,5,1,3,rat\n".encode())
    shutil.copy(RELEASED / "pets-v2.json", "data/picker.json")
    chosen = after_restart().read()
    assert (chosen.features, chosen.y.tolist()) == (("mass", "height"), [0, 0, 1, 1, 0])
    assert chosen.points == {"A": (3, 20), "B": (12.5, 38), "C": (25, 55)}


def test_where_version_2_fitted_the_header_one_answer_mends_the_choice(picker):
    send(picker, YEARS + MARKS)
    shutil.copy(RELEASED / "marks-v2.json", "data/picker.json")
    picker = after_restart()
    with pytest.raises(NoData, match="is row 1 the header"):
        picker.read()
    pick_header(picker, "row 1")
    chosen = picker.read()
    assert (chosen.features, chosen.classes) == (("2020", "2019"), ("fail", "pass"))
    assert (chosen.x[:, ::-1].tolist(), chosen.y.tolist()) == (X, Y)


def test_a_choice_stored_by_version_3_opens(picker):
    send(picker, YEARS + MARKS)
    shutil.copy(RELEASED / "years-v3.json", "data/picker.json")
    assert_marks(after_restart(), ("2019", "2020"))
    assert after_restart().read().points["B"] == (15.5, 22.5)


def test_columns_that_version_3_knew_only_by_letter_keep_their_places(picker):
    send(picker, BESIDE)
    shutil.copy(RELEASED / "beside-v3.json", "data/picker.json")
    chosen = after_restart().read()
    assert (chosen.features, chosen.x[:, ::-1].tolist()) == (("score", "hours"), X)


def at_the_line(change):
    """Edit the line that a message names, as someone with a text editor would."""

    def follow(text, message):
        lines = text.splitlines(keepends=True)
        at = int(re.search(r"line (\d+)", message)[1]) - 1
        lines[at] = change(lines[at])
        return "".join(lines)

    return follow


def delete_the_row(text, message):
    """As someone with a spreadsheet would, where a cell may hold line breaks."""
    rows, saved = list(csv.reader(io.StringIO(text))), io.StringIO()
    del rows[int(re.search(r"(?:row|line) (\d+)", message)[1]) - 1]
    csv.writer(saved).writerows(rows)
    return saved.getvalue()


def everywhere(pattern, new):
    return lambda text, _: re.sub(pattern, new, text)


DELETE, COMMENT = at_the_line(lambda _: ""), at_the_line(lambda line: f"# {line}")
GOOD = NAMES + MARKS
BROKEN_NAMES = GOOD.replace("s0", '"Ann\n\nLee"').replace("s1", '"Bo\nWu"').replace("s3", "\ns3")
BAD_ROW = BROKEN_NAMES.replace("s4", "s9,NA,3,pass\ns4")
ADVICE = {
    "put a number": (
        GOOD.replace("19", "NA"),
        "Fill in",
        at_the_line(lambda line: line.replace("NA", "19")),
    ),
    "delete the line": (BAD_ROW, r"row 7 \(line 10 in a text editor\): .*delete that row", DELETE),
    "delete the row": (BAD_ROW, "row 7", delete_the_row),
    "a short row": (BROKEN_NAMES + "s9,3\n", "Correct or delete the line", delete_the_row),
    "a footer": (GOOD + "mean,15\n", "start it with '# ' if it is not data", COMMENT),
    "no label": (
        BROKEN_NAMES.replace("23,fail", "23,"),
        "Fill in",
        at_the_line(lambda line: line.replace("23,", "23,fail")),
    ),
    "a title like a row": ("term,1,2\n" + MARKS, "start it with '# '", COMMENT),
    "a row like a comment": (
        BROKEN_NAMES.replace("s4", "#s4"),
        "row 7 .* Delete the # to keep the row",
        at_the_line(lambda line: line[1:]),
    ),
    "a numbered row": (
        GOOD.replace("s4", "#4"),
        "Delete the # to keep the row",
        at_the_line(lambda line: line[1:]),
    ),
    "a cell whose second line is like a row": (
        "name,hours,score,label,note\n"
        + MARKS.replace("\n", ",ok\n").replace("27,pass,ok", '27,pass,"was\ns2,1,2,fail,once"'),
        "line 4: a quotation mark .* take its line breaks out",
        at_the_line(lambda line: line.replace("\n", " ")),
    ),
    "brackets": (
        re.sub("(.+)", r"[\1],", PLAIN),
        "delete the brackets",
        everywhere(r"[][]", ""),
    ),
    "column numbers": (
        "0,1,2\n" + PLAIN.replace(",1\n", ",2\n"),
        "Delete it if it is a header",
        DELETE,
    ),
    "two dittos": (
        "name,hours,score,label,note\n" + MARKS.replace("\n", ",ok\n").replace("ok", '"', 2),
        "If they are rows, delete the mark",
        at_the_line(lambda line: line.replace('"', "")),
    ),
    "a class called NA": (
        GOOD.replace("fail", "NA"),
        "If 'NA' is the name of a class, rename it",
        everywhere("NA", "North America"),
    ),
}


def pick_the_marks(picker):
    """The label and class 1, where the picker is waiting for them."""
    for name in ("label", "class 1"):
        menu = picker.form.lists[name]
        if menu.layout.display != "none" and menu.value is None:
            pick(picker, {name: menu.options[-1][0]})


@pytest.mark.parametrize("case", ADVICE)
def test_advice_followed_to_the_letter_gives_the_right_points(picker, case):
    text, advice, follow = ADVICE[case]
    send(picker, text)
    pick_the_marks(picker)
    message = words(picker.form.status)
    assert re.search(advice, message), message
    send(picker, follow(text, message))
    pick_the_marks(picker)
    chosen = picker.read()
    assert (chosen.x.tolist(), chosen.y.tolist(), chosen.warnings) == (X, Y, [])


PAY = "pay;age;y\n40.000;25;0\n52.500;31;1\n950;19;0\n"


def test_the_reader_says_what_a_doubtful_mark_is_for(picker):
    send(picker, PAY)
    with pytest.raises(NoData, match="'40.000' could mark decimals or thousands"):
        picker.read()
    pick(picker, {"the mark": "40.000: decimals"})
    assert picker.read().x[:, 0].tolist() == [40, 52.5, 950]
    pick(picker, {"the mark": "40.000: thousands, making 40000"})
    assert after_restart().read().x[:, 0].tolist() == [40_000, 52_500, 950]
    assert picker.read().points["C"][0] == 52_000
    Path("data/uploads/marks.csv").write_text(PAY.replace(".", ","))
    with pytest.raises(NoData, match="'40,000' could mark"):
        picker.read()


def test_rows_with_gaps_are_left_out_only_by_choice_and_are_counted(picker):
    send(picker, GOOD + "s7,NA,NA,pass\ns8,1,2,\ns9,,,absent\n")
    pick(picker, {"label": "result", "class 1": "pass", "class 0": "fail"})
    with pytest.raises(NoData, match="2 rows are like this .*: lines 8, 9. .* 'leave out 2 rows'"):
        picker.read()
    pick(picker, {"gaps": "leave out 2 rows"})
    assert_marks(picker)
    assert "6 of 9 points (2 rows with a gap left out)" in picker.read().source()
    assert words(picker.form.tally).startswith("Class 1: pass (3 rows) Class 0: fail (3 rows)")
    pick(picker, {"feature 1": "score", "feature 2": "hours"})  # which could have other gaps
    with pytest.raises(NoData, match="in the gaps list"):
        picker.read()


def test_a_workbook_is_read(picker):
    book = openpyxl.Workbook()
    for line in GOOD.split():
        book.active.append([int(cell) if cell.isdigit() else cell for cell in line.split(",")])
    book.save("marks.xlsx")
    upload(picker, "marks.xlsx", Path("marks.xlsx").read_bytes())
    pick_the_marks(picker)
    assert_marks(picker)
    assert words(picker.form.preview).startswith("The data is 6 rows, from row 2 to row 7. header")


def test_a_workbook_saved_again_as_advised(picker):
    upload(picker, "marks.xlsx", b"PK\x03\x04")
    assert "or as CSV" in words(picker.form.status)
    send(picker, "\ufeff" + GOOD.replace("\n", "\r\n"))  # as Excel saves it
    pick_the_marks(picker)
    assert_marks(picker)


@pytest.mark.slow
def test_a_sample_as_large_as_the_stated_limit_is_taken(picker):
    rows = (PLAIN * 17_000).splitlines(keepends=True)
    send(picker, "".join(rows))
    limit = re.search(
        r"limit of ([\d,]+) points .* Use a random sample", words(picker.form.status)
    )[1]
    sample = random.Random(0).sample(rows, int(limit.replace(",", "")))
    send(picker, "".join(sample))
    assert picker.read().y.tolist() == [int(row[-2]) for row in sample]


def test_a_file_too_large_to_upload_is_found_where_the_advice_puts_it(picker):
    upload(picker, "big.csv", b"", size=11 * 2**20)
    folder = re.search("Drag it into the folder '(.*)'", words(picker.form.status))[1]
    Path(folder, "big.csv").write_text(PLAIN)
    pick(picker.of("data"), {"file": "big.csv"})
    assert_marks(picker, ("column A", "column B"))


def test_a_sheet_is_chosen_and_a_feature_of_yes_and_no_is_read(picker):
    book = openpyxl.Workbook()
    book.active.append(["Measured in May"])
    rows = book.create_sheet("<b>marks")
    for row in [["hours", "revised", "label"], [11, "no", 0], [19, "Yes", 1], [14, "yes", 0]]:
        rows.append(row)
    book.save(raw := io.BytesIO())
    upload(picker, "marks.xlsx", raw.getvalue())
    with pytest.raises(NoData, match="choose the sheet"):
        picker.read()
    pick(picker, {"sheet": "<b>marks"})
    for chosen in (picker.read(), after_restart().read()):
        assert (chosen.x.tolist(), chosen.y.tolist()) == ([[11, 0], [19, 1], [14, 1]], [0, 1, 0])
    assert "marks.xlsx, sheet <b>marks, 3 points" in words(picker.form.status)
    send(picker, NAMES + MARKS)
    assert picker.form.lists["sheet"].layout.display == "none"
    pick(picker, {"class 1": "pass", "feature 1": "name"})
    with pytest.raises(NoData, match="'name' holds categories.*Notebook 12"):
        picker.read()
