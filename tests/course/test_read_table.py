"""A whole file as a DataFrame. What it shares with read_points is tested in test_datafiles.py."""

import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from coursekit import read_table
from support import TESTS

PENGUINS = TESTS / "data" / "penguins_raw.csv"
CLEAN = "age,pay,smokes,town\n31,1.5,yes,Rome\n52,,no,New York\n47,2.25,,Rome\n40,3,no,\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def cells(column):
    return [None if pd.isna(value) else value for value in column.tolist()]


def test_each_column_holds_one_kind_of_thing(read):
    table = read(CLEAN)
    assert table.index.tolist() == [2, 3, 4, 5]
    assert [dtype.kind for dtype in table.dtypes] == [*"ifbO"]
    assert {name: cells(column) for name, column in table.items()} == {
        "age": [31, 52, 47, 40],
        "pay": [1.5, None, 2.25, 3],
        "smokes": [True, False, None, False],
        "town": ["Rome", "New York", "Rome", None],
    }


def test_the_penguins_are_as_pandas_reads_them():
    table, theirs = read_table(PENGUINS), pd.read_csv(PENGUINS)
    theirs["Clutch Completion"] = theirs["Clutch Completion"] == "Yes"
    assert table.shape == (344, 17) and table.index[-1] == 345
    assert_frame_equal(table.reset_index(drop=True), theirs)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        "\ufeffThe survey of May\n\n" + CLEAN.replace("\n47", "\n,,,\n47"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("52,,no", "52,N/A,FALSE").replace("25,,Rome", "25,?, rome"),
    ],
    ids=["semicolons", "unicode text", "a title", "padded", "other spellings"],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(read, content):
    assert_frame_equal(read(content).reset_index(drop=True), read(CLEAN).reset_index(drop=True))


def test_the_index_is_the_row_that_a_spreadsheet_shows(read):
    content = 'A title\n\nn,note\n1,"two\nlines"\n2,a\n\n3,"three\nmore\nlines"\n4,b\n'
    assert read(content).index.tolist() == [4, 5, 7, 8]


def test_a_sheet_of_a_workbook(tmp_path, read):
    book = openpyxl.Workbook()
    book.active.append(["Measured in May"])
    rows = book.create_sheet("people")
    rows.append(["age", "pay", "smokes", "town"])
    for row in zip(*(cells(column) for _, column in read(CLEAN).items()), strict=True):
        rows.append(row)
    book.save(path := tmp_path / "survey.xlsx")
    assert_frame_equal(read_table(path, sheet="People"), read(CLEAN))
    with pytest.raises(ValueError, match="several sheets.*sheet='people'"):
        read_table(path)


@pytest.mark.parametrize(
    "typed, found",
    [
        (["new york", "New York", "New  York ", "NewYork", "New York"], ["New York"] * 5),
        (["02134", "10001"], ["02134", "10001"]),
        (["07", "007", "7"], ["07", "007", "7"]),
        (["1234567890123456789", "1"], ["1234567890123456789", "1"]),
        (["+", "-", "+"], ["+", "-", "+"]),
        (["A", "-", "None"], ["A", None, "None"]),
        (["S", "M", "38", "L"], ["S", "M", "38", "L"]),
        (["yes", "no", "maybe"], ["yes", "no", "maybe"]),
        (["NA", "NA"], [None, None]),
    ],
)
def test_words_and_codes_are_text(read, typed, found):
    rows = [f"{n}.5,{cell},{n}" for n, cell in enumerate(typed)]
    assert cells(read("\n".join(["x,kind,n", *rows])).kind) == found


@pytest.mark.parametrize("odd", ["12 kg", "<5", "3+", "unknown", "l2", "1.2.3"])
@pytest.mark.parametrize("n_values", [3, 30])
def test_a_column_of_numbers_never_becomes_categories(read, odd, n_values):
    rows = [f"{odd if n in (4, 9) else n % n_values},cat" for n in range(2, 40)]
    with pytest.raises(ValueError, match=r"line 4: column 'mass' has .* lines 4, 9\. Write plain"):
        read("\n".join(["mass,kind", *rows]))


def test_a_table_needs_no_numbers_no_header_and_only_one_row(read):
    assert read("town;colour\nRome;red\n").to_dict("list") == {"town": ["Rome"], "colour": ["red"]}
    assert list(read("1,2,x\n3,4,y\n5,6,x\n")) == ["column A", "column B", "column C"]
    assert list(read("a,a,b\n1,2,3\n")) == ["column A (a)", "column B (a)", "b"]


def test_what_could_mean_two_things_is_asked(read):
    with pytest.raises(ValueError, match="line 1: is this the header"):
        read("name,2019,2020\nAnn,1,2\nBo,3,4\n")
    assert list(read("# name,2019,2020\nAnn,1,2\nBo,3,4\n")) == ["name", "2019", "2020"]
    with pytest.raises(ValueError, match="line 2: .* decimals or thousands"):
        read("pay;town\n40.000;Rome\n950;Oslo\n")
    assert cells(read("pay;town\n40.000;Rome\n950;Oslo\n", decimal=",").pay) == [40_000, 950]


def test_too_many_rows_are_refused(read):
    with pytest.raises(ValueError, match="over the limit of 100,000"):
        read("a,b\n" + "1,2\n" * 300_001)
