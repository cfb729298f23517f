import io
import re
import subprocess
import sys

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coursekit import read_points
from coursekit._data.sheet import read_sheet

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # a file is read, or refused

X, Y = [[1.5, -2.25], [0.5, 4.0], [-3.0, 0.75]], [0, 1, 1]
CLEAN = "1.5,-2.25,0\n0.5,4,1\n-3,0.75,1\n"
HEADER = "x1,x2,label\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
WIDE = "id,Height (cm),mass,kind\na,1.5,-2.25,Cat\nb,0.5,4, big DOG\nc,-3,0.75,Big Dog\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "points.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        x, y = read_points(path, **options)
        return x.tolist(), y.tolist()

    return read


SAME = {
    "plain": CLEAN,
    "header": HEADER + CLEAN,
    "decimal commas": "a;b;c\n" + EUROPEAN,
    "decimal commas in tabs": EUROPEAN.replace(";", "\t"),
    "decimal commas in spaces": EUROPEAN.replace(";", " "),
    "quoted decimal commas": '"1,5","-2,25",0\n"0,5",4,1\n-3,"0,75",1',
    "aligned": "  x1     x2  y\n 1.5  -2.25  0\n 0.5   4     1\n-3     0.75  1\n",
    "aligned by tabs": "1.5\t-2.25\t0\n0.5\t4\t\t1\n-3\t\t0.75\t1\n",
    "comma and space": CLEAN.replace(",", ", "),
    "quoted": '"x, cm","y","z"\n"1.5","-2.25","0"\n"0.5","4","1"\n"-3","0.75","1"',
    "title": "Homework 1, problem 2\n\n" + HEADER + CLEAN,
    "title without header": "Homework 1\n" + CLEAN,
    "padded title": "Data set 1,,\n,,\n" + HEADER + CLEAN,
    "year above header": "2026\n" + HEADER + CLEAN,
    "title of three words": "PHYS 414 data\n" + CLEAN.replace(",", " "),
    "unclosed quote in title": '"Homework\n' + CLEAN,
    "comments": "# 80 points, s = 1\n#more\n" + CLEAN.replace("\n", "\n# 9,9,0\n", 1),
    "empty rows": "\n\n" + CLEAN.replace("\n", "\n,,\n \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.split()),
    "CRLF and BOM": ("\ufeff" + CLEAN).replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "Windows": ("Größe;Maß °C;Klasse\n" + EUROPEAN).encode("cp1252"),
    "Unicode text": (HEADER + CLEAN).replace(",", "\t").encode("utf-16"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "one typographic minus": CLEAN.replace("-2", "\N{MINUS SIGN}2"),
    "remark after a row": CLEAN.replace("4,1", "4,1  # an outlier, perhaps"),
    "columns numbered by pandas": "0,1,2\n" + CLEAN,
    "names that are numbers": "450,650,class\n" + CLEAN,
    "header named after a class": "size,age,true\n1.5,-2.25,false\n0.5,4,true\n-3,0.75,true\n",
    "line breaks in the header": '"x1\n(cm)","x2\r\n(kg)",label\n' + CLEAN,
    "one trailing separator": CLEAN.replace("\n", ",\n", 1),
    "title with numbers": "Homework 1 problem 2\n" + CLEAN.replace(",", " "),
    "long preamble": "Gain: 20\n" * 9 + HEADER + CLEAN,
    "row of units": HEADER + "cm,kg,\n" + CLEAN,
    "plus and minus": "1.5,-2.25,-\n0.5,4,+\n-3,0.75,+\n",
    "signs": "1.5,-2.25,-1\n0.5,4,+1\n-3,0.75,1.0\n",
    "booleans": "1.5,-2.25,FALSE\n0.5,4,True\n-3,0.75, true\n",
}


@pytest.mark.parametrize("form", SAME)
def test_every_way_of_saving_gives_the_same_arrays(read, form):
    assert read(SAME[form]) == (X, Y)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("name", ["BMI", "µ", "Größe °C", "€"])
def test_names_survive_every_encoding(read, encoding, name):
    content = f"{name},x2,label\n{CLEAN}".encode(encoding)
    assert read(content, features=(name, "x2")) == (X, Y)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_come_late(read, encoding):
    content = ("1.25,2.5,ill\n" * 16_000 + "3,4,guéri\n").encode(encoding)
    assert sum(read(content, positive="gue\N{COMBINING ACUTE ACCENT}ri")[1]) == 1


def noted(first="a", second="b", third="c", at=3):
    """The clean table, with a column of text at some position."""
    rows = [line.split(",") for line in (HEADER + CLEAN).split()]
    for row, note in zip(rows, ["note", first, second, third], strict=True):
        row.insert(at, note)
    return "".join(",".join(row) + "\n" for row in rows)


NAMED = {"features": ("x1", "x2"), "label": "label"}
TEXTS = [
    "run 2 #b",
    "2 #b",
    '"lot 3 #b, old"',
    '"two\nlines"',
    '"a\n\n# b\n1, 2"',
    '5"',
    '"a ""b"""',
]


@pytest.mark.parametrize("at", [0, 2, 3])
@pytest.mark.parametrize("text", TEXTS)
def test_text_in_another_column_changes_nothing(read, text, at):
    assert read(noted(first=text, at=at), **NAMED) == (X, Y)
    assert read(noted(third=text, at=at), **NAMED) == (X, Y)


def test_rows_that_are_all_numbered_with_a_hash(read):
    assert read(noted("#1", "#2", "#a3", at=0), **NAMED) == (X, Y)


PAY = "pay;age;y\n40.000;25;0\n52.500;31;1\n"


@pytest.mark.parametrize(
    "content, as_decimals, as_thousands",
    [
        (PAY, [40, 52.5], [40_000, 52_500]),
        ("1.234\t25\t0\n2.345\t31\t1\n", [1.234, 2.345], [1234, 2345]),
        ("1,234\t25\t0\n2,345\t31\t1\n", [1.234, 2.345], [1234, 2345]),
        ("1.234 7.251 0\n2.345 8.125 1\n", [1.234, 2.345], [1234, 2345]),
        ("40.000,25,0\n950,31,1\n", [40, 950], [40_000, 950]),
        ("40,000;25;0\n950;31;1\n", [40, 950], [40_000, 950]),
        ('"40,000",2.5,0\n"52,500",31,1\n', [40, 52.5], [40_000, 52_500]),
        ("40.000;2;0\n1,5;3;1\n", [40, 1.5], [40_000, 1.5]),
        ("-40.000;2;0\n1.250.000;3;1\n", [-40, 1.25e6], [-40_000, 1.25e6]),
    ],
)
def test_a_mark_that_could_be_for_thousands_is_asked_about(
    read, content, as_decimals, as_thousands
):
    with pytest.raises(ValueError, match="could mark decimals or thousands") as caught:
        read(content)
    for use, right in {"decimals": as_decimals, "thousands": as_thousands}.items():
        mark = re.search(f"decimal='(.)' for {use}", str(caught.value))[1]
        assert [x1 for x1, _ in read(content, decimal=mark)[0]] == right


@pytest.mark.parametrize(
    "content",
    [
        "1.755,25,0\n1.620,31,1\n",
        "1,755;25;0\n1,620;31;1\n",
        "1.755;0.5;0\n1.620;31;1\n",
        "1.755\t0.250\t0\n1.620\t8.125\t1\n",
        "1.755 7.250 0.000\n1.620 8.125 1.000\n",
        "1,755\t7\t0\n1,62\t8\t1\n",
    ],
)
def test_three_decimals_are_read_where_the_file_settles_it(read, content):
    assert [x1 for x1, _ in read(content)[0]] == [1.755, 1.62]


def test_thousands_that_cannot_be_decimals_are_read(read):
    assert read('"1,234.5",2,0\n"2,000,000",3,1\n')[0] == [[1234.5, 2], [2e6, 3]]
    assert read("1.234,5;2;0\n7;3;1\n")[0] == [[1234.5, 2], [7, 3]]


def test_a_column_that_shows_its_own_mark_keeps_it(read):
    assert read("40.000;1.755;0\n950;0.5;1\n", decimal=",")[0] == [[40_000, 1.755], [950, 0.5]]
    with pytest.raises(ValueError, match="decimal must be"):
        read(CLEAN, decimal=";")


def test_positions_are_read_where_only_one_way_of_counting_makes_sense(read):
    assert read(SAME["empty first column"], features=(0, 1), label=2) == (X, Y)


def test_a_row_is_left_out_by_a_hash_and_a_space(read):
    assert read(noted(second="# 2", at=0), **NAMED)[0] == [X[0], X[2]]


def test_a_header_may_have_blank_cells_and_sums_beside_it(read):
    content = "x1,x2,label,,,\n1.5,-2.25,0,,mean,15\n0.5,4,1,,,\n-3,0.75,1,,,\n"
    assert read(content, **NAMED) == (X, Y)
    assert read(content.replace("label,,,", "label,,n,3"), **NAMED) == (X, Y)
    assert read(noted(at=0).replace("note", "#"), **NAMED) == (X, Y)


def test_every_row_with_a_gap_is_named_at_once_and_can_be_left_out(read):
    content = HEADER + "1,,0\n" + CLEAN + "NA,NA,1\n1,2,\n" * 10 + "#DIV/0!,2,1\n"
    lines = ", ".join(map(str, [2, *range(6, 27)]))
    message = rf"line 2: column 'x2' has no value. .* 22 rows .*'NA', '#DIV/0!'\): lines {lines}\."
    with pytest.raises(ValueError, match=message + ".*leave_out_gaps=True"):
        read(content)
    assert read(content, leave_out_gaps=True) == (X, Y)
    with pytest.raises(ValueError, match="No row is whole"):
        read(HEADER + "1,,0\n,2,1\n", leave_out_gaps=True)


def test_numbers_in_another_form_are_never_left_out_as_gaps(read):
    with pytest.raises(ValueError, match=r"'\(2.25\)', '<5'\): lines 1, 4. Write plain numbers"):
        read(CLEAN.replace("-2.25", "(2.25)") + "NA,<5,1\n", leave_out_gaps=True)


def test_a_blank_among_dates_with_spaces_is_named(read):
    rows = [f"{n} March 2024 10:1{n},7.6,{'' if n == 4 else n / 2},{n % 2}" for n in range(1, 9)]
    with pytest.raises(ValueError, match=r"line 5: column 'Study \(h\)' has no value"):
        read("\n".join(["Taken,Sleep (h),Study (h),Result", *rows]), features=(1, 2))


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(raw := io.BytesIO())
    return raw.getvalue()


def test_a_workbook_reads_as_its_text_would(read):
    notes = ['5" tall', "two\nlines\t", "run 2 #b"]
    rows = [[None, note, *x, bool(y)] for note, x, y in zip(notes, X, Y, strict=True)]
    top = [["Homework 1"], [], [None, "note", "x1", "x2", "label"]]
    assert read(workbook(top + rows), **NAMED) == (X, Y)
    rows[2][2] = "#N/A"
    with pytest.raises(ValueError, match="row 6: column 'x1' has no value"):
        read(workbook(top + rows), **NAMED)


def test_a_workbooks_cell_is_never_a_comment(read):
    rows = [[name, *x, y] for name, x, y in zip(["50", "# 51", "#52"], X, Y, strict=True)]
    assert read(workbook([["id", "x1", "x2", "label"], *rows]), **NAMED) == (X, Y)
    rooms = [["# of rooms", "x2", "label"], *(row[1:] for row in rows)]
    assert read(workbook(rooms), features=("# of rooms", "x2")) == (X, Y)
    with pytest.raises(ValueError, match="row 1: .* put a letter in each name"):
        read(workbook([[450, 650, "kind"], *rooms[1:]]))


def test_one_of_several_sheets_is_chosen_by_name(read):
    book = openpyxl.load_workbook(io.BytesIO(workbook([["Measured in May"]])))
    points = book.create_sheet("My points")
    for x, y in zip(X, Y, strict=True):
        points.append([*x, y])
    book.save(raw := io.BytesIO())
    assert read(raw.getvalue(), sheet="my points") == (X, Y)
    for sheet in (None, "Points"):
        with pytest.raises(ValueError, match="Pass one of sheet='Sheet', sheet='My points'"):
            read(raw.getvalue(), sheet=sheet)


@pytest.mark.parametrize("no, yes", [("no", "Yes"), ("False", "TRUE")])
def test_a_feature_of_yes_and_no_is_one_and_zero(read, no, yes):
    content = f"age,smokes,label\n31,{no},0\n52,{yes},1\n47,,1\n40,{yes.lower()},0\n"
    assert read(content, leave_out_gaps=True) == ([[31, 0], [52, 1], [40, 1]], [0, 1, 0])
    with pytest.raises(ValueError, match="line 4: column 'smokes' has no value"):
        read(content)
    only_words = f"a;b;label\n{no};{no};ill\n{yes};{no};well\n{no};{yes};ill\n"
    assert read(only_words, positive="ill") == ([[0, 0], [1, 0], [0, 1]], [1, 0, 1])


def test_only_a_workbooks_text_can_hold_thousands(read):
    assert read(workbook([[1.755, 25, 0], [40, 31, 1]]))[0] == [[1.755, 25], [40, 31]]
    with pytest.raises(ValueError, match="decimals or thousands"):
        read(workbook([["40.000", 25, 0], ["52.500", 31, 1]]))


@pytest.mark.parametrize(
    "options", [{}, {"features": ("gene 4999x", 0)}, {"features": (0, 1), "label": 2}]
)
def test_a_message_stays_short_however_wide_the_file(read, options):
    names = ["long " * 1000, *(f"gene {i}" for i in range(1, 5000))]
    rows = [names, *([str(i)] * 5000 for i in range(3))]
    with pytest.raises(ValueError) as caught:
        read("\n".join(map(",".join, rows)), **options)
    message = str(caught.value).partition("points.txt")[2]
    assert len(message) < 450 and message.count("('") <= 12


def test_savetxt_with_its_commented_header(tmp_path):
    np.savetxt(tmp_path / "a", np.column_stack([Y, X]), header="y u v")
    x, y = read_points(tmp_path / "a", label="y")
    assert (x.tolist(), y.tolist()) == (X, Y)


@pytest.mark.parametrize(
    "content, options",
    [
        (WIDE, {"features": ["height(cm)", "MASS"], "label": "Kind", "positive": "bigdog"}),
        (WIDE, {"features": (1, 2), "label": -1, "positive": " Big dog"}),
        ("1.5,-2.25,1\n0.5,4,2\n-3,0.75,2.0\n", {"positive": 2}),
        ("1.5,-2.25,1\n0.5,4,0\n-3,0.75,0\n", {"positive": 0}),
        ("0,1.5,-2.25\n1,0.5,4\n1,-3,0.75\n", {"label": 0}),
        (",a,b,c\n0,1.5,-2.25,0\n1,0.5,4,1\n2,-3,0.75,1\n", {"features": ("a", "b")}),
    ],
)
def test_choosing_columns_and_class_one(read, content, options):
    assert read(content, **options) == (X, Y)


@pytest.mark.parametrize("d", [1, 3, 100])
@pytest.mark.parametrize("labels", [("0", "1"), ("false", "true")])
def test_any_number_of_features(read, d, labels):
    x = np.random.default_rng(d).normal(size=(3, d)).tolist()
    rows = [[*map(str, point), labels[y]] for point, y in zip(x, Y, strict=True)]
    names = [f"f{i}" for i in range(d)]
    content = "\n".join(map(",".join, [[*names, "kind"], *rows]))
    assert read(content, features=names) == read(content, features=range(d)) == (x, Y)
    with pytest.raises(ValueError, match="1 to 100 columns"):
        read(content, features=names * 101)


def test_one_class_and_one_point(read):
    assert read("\N{MINUS SIGN}1\t2\t0\n") == ([[-1, 2]], [0])
    assert read("1,2,0\n") == ([[1, 2]], [0])
    assert read("1,2,1\n3,4,1\n5,6,1\n")[1] == [1, 1, 1]


@pytest.mark.parametrize(
    "content, options, message",
    [
        (CLEAN + "1,,0\n", {}, "line 4: .* has no value"),
        (CLEAN + "1,2,\n", {}, "line 4: the label .* is missing"),
        (CLEAN + "1,2,NA\n", {}, "line 4: the label .* is missing"),
        (CLEAN + "nan,2,0\n", {}, "line 4: .*'nan', which is not a measurement"),
        (CLEAN + "1,inf,0\n", {}, "line 4: .*'inf'"),
        (CLEAN + "1,1e999,0\n", {}, "line 4: .*'1e999'"),
        (CLEAN + "1_000,2,0\n", {}, "line 4: .*'1_000'"),
        (CLEAN + "#N/A,2,0\n", {}, "line 4: .*'#N/A'"),
        (CLEAN + "#DIV/0!,2,0\n", {}, "line 4: .*'#DIV/0!'"),
        (CLEAN + "1,2\n", {}, "line 4: it has 2 value"),
        (CLEAN + "1,2,0,7\n", {}, "line 4: it has 4 value"),
        (CLEAN + HEADER + CLEAN, {}, "line 4"),
        (CLEAN + CLEAN + "1,2,2\n", {}, "line 7: '2' is a third class"),
        # A damaged first row must not pass for a header or a title.
        ("oops,2,0\n" + CLEAN, {}, "line 1: .*'oops'"),
        ("NA,NA,1\n" + CLEAN, {}, "line 1: .*'NA'"),
        ("nan,nan,nan\n" + CLEAN, {}, "line 1"),
        ("1,2\n" + CLEAN, {}, "line 1: it has 2 value"),
        ("1.5,,\n" + CLEAN, {}, "line 1"),
        ("oops,,1\n" + CLEAN, {}, "line 1"),
        (HEADER + "a,b,c\n" + CLEAN + "1,2,x\n", {}, "line 6"),
        (HEADER + "oops,2\n" + CLEAN, {}, "line 2"),
        ("?,?,yes\n1,2,yes\n3,4,no\n", {"positive": "yes"}, "line 1"),
        ("1.5,2,0,checked\n" + CLEAN, {}, "line 1: it has 4 value"),
        ("bo,NA,NA,0,late\ncy,1,2,0,a\ndi,3,4,1,b\n", {"features": (1, 2), "label": 3}, "line 1"),
        ("cat,lost,lost\ncat,1,2\ndog,3,4\n", {"label": 0, "positive": "dog"}, "line 1: .*'lost'"),
        ("1cm,2kg,yes\n1,2,yes\n3,4,no\n", {"positive": "yes"}, "line 1: .*'1cm'"),
        ("450,650,kind\n" + CLEAN, {}, "line 1: .* may be a header"),
        (noted("#1", "2", "3", at=0), NAMED, "line 2: .* could be a comment, or a row"),
        (WIDE, {"features": ("mas", 1)}, r"Did you mean 'mass'"),
        (noted(second="#b", at=0), NAMED, "line 3: .* could be a comment, or a row"),
        ("1.5,,2,7,0\n2.5,,3,8,1\n", {"features": (0, 2)}, "empty column.*Choose by name"),
        ("1.5,2,7,,0\n2.5,3,8,,1\n", {"features": (0, -3)}, "empty column.*Choose by name"),
        ("  0 ok\n1.5 2 0 ok\n3 4 1 late\n5 6 1 early\n", NAMED, "line 1: it has 2 value"),
        ("ann 7 no\nbo 1 2 no\ncy 3 4 yes\n", NAMED, "line 1: it has 3 value"),
        ("Ann,Lee,1.5,0\nBo,Wu,1,2,0\nCy,Ng,3,4,1\n", NAMED, "line 1: it has 4 value"),
        (HEADER + "40,500,2,0\n52,100,3,1\n", {"features": (0, 1)}, "line 1: .* commas in them"),
        (CLEAN * 2 + "1,2\n1,2,3,0\n", {}, "line 7: .* on lines 7, 8"),
        (noted('"', '"'), NAMED, "line 2: a quotation mark"),
        (
            "1,2,EU\n3,4,NA\n",
            {"positive": "EU"},
            "line 2: .* If 'NA' is the name of a class, rename",
        ),
        ("1,2,a\n3,4,A\n", {"positive": "A"}, "'a', 'A' count as one"),
        ("1,2,Français\n".encode("mac_roman"), {}, "not text in an encoding.*UTF-8"),
        ("1,2,1\n3,4,2\n", {}, "labels are '1', '2'.*positive='1' or positive='2'"),
        ("1,2,Diabetic\n3,4,healthy\n", {}, "positive='Diabetic' or positive='healthy'"),
        (WIDE, {"features": ("id", "mass")}, "'id' holds categories.*Notebook 12.*read_table"),
        (HEADER + "1,yes,0\n2,maybe,1\n3,no,1\n", {}, "'x2' holds categories"),
        (CLEAN, {"sheet": "data"}, "it is text, and has no sheet"),
        ("1,2,no\n3,4,yes\n", {"positive": "maybe"}, "none is 'maybe'"),
        ("y,a,b\n0,1,2\n1,3,4\n1,5,6\n", {}, r"column 'y' looks like the label"),
        ("Label,age,smoker\n0,31,1\n1,52,1\n1,47,0\n", {}, r"'Label' looks like the label"),
        (",x1,y\n0,1.5,0\n1,0.5,1\n2,-3,1\n", {}, "row numbers"),
        ("0,1,2\n1.5,2,1\n3,4,2\n", {"positive": 2}, "line 1: .* or column numbers"),
        ("5,6,7\n" + CLEAN, {}, "line 1: '7' is a third class"),
        ("{{1.5, 2, 0},\n {1, 3, 1}}\n", {}, "brackets"),
        ("[[1.5 2 0]\n [1 3 1]]\n", {}, "brackets"),
        (WIDE, {}, "4 columns: .*'mass'.*features="),
        (WIDE, {"features": ("age", "mass")}, "no column 'age'"),
        (WIDE, {"features": (1, 9)}, "no column 9"),
        (WIDE, {"features": "mass"}, "list of 1 to 100 columns"),
        (WIDE, {"features": (1, 1)}, "different columns"),
        ("1,2\n3,4\n", {}, "2 column"),
        ("", {}, "empty"),
        (HEADER, {}, "no rows of numbers"),
        (b"PK\x03\x04....", {}, "workbook.*CSV"),
        (b"\xd0\xcf\x11\xe0....", {}, "workbook.*CSV"),
        (b"\x93NUMPY\x01\x00v\x00\x81\x8d\x00", {}, "not text"),
    ],
)
def test_faults_give_the_file_the_line_and_the_cause(read, content, options, message):
    with pytest.raises(ValueError, match=r"points\.txt.*" + message):
        read(content, **options)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_after_a_line_break_in_a_cell_a_fault_gives_the_spreadsheets_row_too(read, newline):
    content = noted('"a\n\nb"', '"c\nd"').replace("-3", "\nNA").replace("\n", newline)
    with pytest.raises(ValueError, match=r"row 5 \(line 8 in a text editor\): .*'NA'"):
        read(content, **NAMED)
    with pytest.raises(ValueError, match=r"txt, line 2: .*'NA'"):  # the row with the break itself
        read(content.replace("1.5", "NA"), **NAMED)


@pytest.mark.slow
def test_reading_a_file_loads_no_widgets():
    script = "import sys, coursekit._data.datafiles; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "coursekit._data.sheet" in loaded and "ipywidgets" not in loaded


def test_missing_file(tmp_path):
    with pytest.raises(ValueError, match=r"absent\.csv: cannot read it.*Check the name"):
        read_points(tmp_path / "absent.csv")


@pytest.mark.slow
def test_limits(read):
    assert len(read(HEADER + "1,2,0\n3,4,1\n" * 50_000)[1]) == 100_000
    for content in ("1,2,0\n" * 100_001, b" " * 50_000_001):
        with pytest.raises(ValueError, match="100,000 points or 50 MB"):
            read(content)


measurement = st.floats(allow_nan=False, allow_infinity=False)


@given(
    rows=st.lists(st.tuples(measurement, measurement, st.integers(0, 1)), min_size=1, max_size=12),
    dialect=st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("   ", ".")]),
    labels=st.sampled_from([("0", "1"), ("-1", "+1"), ("False", "TRUE")]),
    quote=st.sampled_from(["", '"']),
    top=st.sampled_from(["", "Données\n\n", "# note\n"]),
    header=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_round_trip(tmp_path_factory, rows, dialect, labels, quote, top, header, newline, encoding):
    separator, mark = dialect
    cells = [
        [repr(a).replace(".", mark), repr(b).replace(".", mark), labels[y]] for a, b, y in rows
    ]
    lines = [separator.join(quote + c + quote for c in row) for row in [[*"abc"]] * header + cells]
    path = tmp_path_factory.getbasetemp() / "round_trip.txt"
    path.write_bytes((top + newline.join(lines)).encode(encoding))
    x, y = read_points(path, label=2, decimal=mark)
    assert [(*point, label) for point, label in zip(x.tolist(), y.tolist(), strict=True)] == rows


# What each kind of column holds in row i.
KINDS = {
    "decimal": lambda i, mark: f"{i - 3}{mark}{i + 1}5",
    "whole": lambda i, _: f"{20 + 7 * i}",
    "label": lambda i, _: f"{i % 2}",
    "word": lambda i, _: ["pass", "fail"][i % 2],
    "date": lambda i, _: f"{i + 1} March 2024 10:1{i}",
    "name": lambda i, _: f"Lee, Ann {i}",
}
WRECKS = ["", "NA", "oops", '"', '5"', "1 2 3", "1,2", "1;2;3;4", "\t", "|7|8", "(1)", "#"]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    dialect=st.sampled_from(
        [(",", "."), (";", ","), (";", "."), ("\t", ","), ("|", "."), (" ", ",")]
    ),
    kinds=st.lists(st.sampled_from([*KINDS]), min_size=1, max_size=4).flatmap(
        lambda more: st.permutations(["decimal", "whole", *more])
    ),
    n_rows=st.integers(4, 9),
    has_header=st.booleans(),
    data=st.data(),
)
def test_one_damaged_row_never_changes_how_the_rest_is_split(
    tmp_path_factory, dialect, kinds, n_rows, has_header, data
):
    separator, mark = dialect
    rows = [[KINDS[kind](i, mark) for kind in kinds] for i in range(n_rows)]
    rows = [[f"column_{letter}" for letter in "abcdef"[: len(kinds)]]] * has_header + rows
    written = [[f'"{cell}"' if separator in cell else cell for cell in row] for row in rows]
    at = data.draw(st.integers(has_header, len(rows) - 1))
    start = data.draw(st.integers(0, len(kinds)))
    stop = data.draw(st.integers(start, len(kinds)))
    written[at][start:stop] = data.draw(st.lists(st.sampled_from(WRECKS), max_size=3))
    path = tmp_path_factory.getbasetemp() / "damaged.txt"
    path.write_text("\n".join(map(separator.join, written)))

    cut = read_sheet(path).rows
    cut.pop(at + 1, None)
    assert cut == {n: row for n, row in enumerate(rows, start=1) if n != at + 1}
