"""The settings, the notebook that they make, and what `release` writes."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbconvert import HTMLExporter, LatexExporter, MarkdownExporter
from nbformat.v4 import new_code_cell, new_output

import helpers
from coursekit import checks, selfcheck
from coursekit.classroom import UserError
from coursekit.classroom.cells import defined_by, points_of
from coursekit.classroom.cli import main
from coursekit.classroom.commands import release
from coursekit.classroom.edition import build, doubts, stored
from coursekit.classroom.edition.checks import FILES, joined
from coursekit.classroom.edition.compose import compose
from coursekit.classroom.edition.problem import Problem
from coursekit.classroom.edition.settings import read_settings
from support.editions import DATA, load, text_of, with_source

OWN = r"""
title = "Physics *7*: <b>MCMC</b> {{n}}"
due = 2027-03-05 17:00:00
data = "class/people.csv"
positive = "yes"
standardise = true
s = 2

[test_points]
young = [25, 30000]
"Student A" = [60, 90000]

[points]
a = 3
b = 10
d_histograms = 0.5

[[questions]]
text = 'What if $\beta = 2$?'
points = 4
answer = 'The cloud would shrink, as a colder gas does.'
rubric = 'Full marks for any mention of a narrower cloud.'
"""


@pytest.fixture(scope="module", autouse=True)
def extra(needs):
    needs("instructor")


def write_people(path, scale=(1, 1)):
    """Ages and salaries, labelled no and yes."""
    rng = np.random.default_rng(0)
    x = rng.normal((42, 70_000), (10, 25_000), (120, 2)).round()
    y = rng.random(120) < helpers.p1((x - (42, 70_000)) / (10, 25_000), (2, 1, 0))
    path.parent.mkdir(exist_ok=True)
    rows = [f"{a},{b},{'yes' if c else 'no'}\n" for (a, b), c in zip(x * scale, y, strict=True)]
    path.write_text("age,salary,bought\n" + "".join(rows))
    return x


def given(made):
    """The names that the given cells define."""
    names = {}
    for cell in made.student.cells:
        if cell.cell_type == "code" and cell.id.startswith("given_") and cell.id != "given_plot":
            exec(cell.source, names)
    return names


@pytest.fixture(scope="module")
def standard(tmp_path_factory, extra):
    return load(tmp_path_factory.mktemp("standard"))


@pytest.fixture(scope="module")
def own(tmp_path_factory, extra):
    folder = tmp_path_factory.mktemp("own")
    write_people(folder / "class" / "people.csv")
    return load(folder, OWN)


def test_the_given_code_equals_that_of_helpers(standard, data):
    names, w = given(standard), np.random.default_rng(0).normal(0, 20, (50, 3))
    np.testing.assert_array_equal(names["x"], data[0])
    np.testing.assert_array_equal(names["y"], data[1])
    assert names["TEST_POINTS"] == helpers.TEST_POINTS
    for weights in (w, w[0], list(w[0])):
        np.testing.assert_allclose(names["E"](weights), helpers.loss(weights, *data))
        np.testing.assert_allclose(
            names["selfcheck"]._energy(weights), helpers.loss(weights, *data)
        )
        for points in (data[0], (-1, 3)):
            np.testing.assert_allclose(names["p1"](points, weights), helpers.p1(points, weights))
    np.testing.assert_allclose(names["w_star"], [-0.858865, 2.118823, 1.170744], atol=2e-6)


def test_the_notebook_imports_only_what_colab_has(standard):
    code = "\n".join(cell.source for cell in standard.solved.cells if cell.cell_type == "code")
    imported = set(re.findall(r"(?m)^\s*(?:from|import) (\w+)[\w.]*(?: import | as |$)", code))
    assert imported - sys.stdlib_module_names == {"numpy", "scipy", "matplotlib", "IPython"}
    ast.parse(code, feature_version=(3, 10))


def test_the_joined_checks_define_no_name_twice_and_need_nothing_of_ours():
    text = joined()
    names = [name for node in ast.parse(text).body for name in defined_by(node)]
    assert len(names) == len(set(names)) and "coursekit" not in text and "'''" not in text
    package = Path(selfcheck.__file__).parent
    assert {path.stem for path in package.glob("*.py")} == {"__init__", *FILES}


def test_only_the_folded_cell_is_long(standard):
    long = [
        cell
        for cell in standard.student.cells
        if cell.cell_type == "code" and cell.source.count("\n") > 15
    ]
    assert [cell.id for cell in long] == ["given_setup"]
    assert long[0].metadata.jupyter.source_hidden and long[0].source.startswith("# @title")


def test_the_paper_speaks_to_students(standard):
    text = "\n".join(c.source for c in standard.student.cells if c.cell_type == "markdown")
    parts = re.findall(r"## Part \((\w)\).*\((\d+) points\)", text)
    assert parts == [("a", "5"), ("b", "7"), ("c", "4"), ("d", "4")] and "20 points in all" in text
    assert re.search(r"\*Hint\.\*.*\$1/\\rho\$", text) and "try 100,000 rows" in text
    assert "| :-- | --: | --: |\n| A | −1 | −4 |" in text
    assert not re.search(r"do not have|your own data|homework|10\^6|\{\{|broad|narrow|skew", text)


def test_the_settings_reach_the_paper_the_code_and_the_points(own):
    text, names = text_of(own.student), given(own)
    assert (
        own.settings.due == datetime(2027, 3, 5, 17) and "Due Friday 5 March 2027 at 17:00." in text
    )
    assert own.student.metadata.title == own.settings.title == "Physics *7*: <b>MCMC</b> {{n}}"
    assert r"# Physics \*7\*\: \<b\>MCMC\<\/b\> \{\{n\}\}" in text
    assert own.points == {
        **{"a_argument": 3, "b_step": 4.5, "b_loop": 4.5, "b_samples": 1, "c_mean": 2},
        **{"c_comparison": 2, "d_predictions": 1, "d_histograms": 0.5, "d_interpretation": 1},
        "e_question": 4,
    }
    for shown in ("23.5 points in all", "sampler (10 points)", "$s = 2$", "120 points", r"$\beta"):
        assert shown in text
    assert "| 60 | 90000 |" in text  # a test point as the instructor typed it
    assert names["energy_function"](own.problem.x, own.problem.y)(np.ones(3)) == names["E"](
        np.ones(3)
    )  # s is 2
    assert text.index("Part (e)") < text.index("Handing in")
    raw = write_people(own.data)
    standardised = (np.array([*raw, (60, 90_000)]) - raw.mean(axis=0)) / raw.std(axis=0)
    np.testing.assert_allclose(names["x"], standardised[:-1], atol=1e-4)
    np.testing.assert_allclose(names["TEST_POINTS"]["Student A"], standardised[-1], atol=0.005)
    np.testing.assert_allclose(
        names["w_star"], helpers.find_optimum(own.problem.x, own.problem.y, 2), atol=1e-5
    )


@pytest.mark.parametrize(
    "points, shares",
    [
        ("b = 14", [6, 6, 2]),
        ("b = 1", [0.45, 0.45, 0.1]),
        ("b = 0", [0, 0, 0]),
        ("B = 6\nb_step = 2", [2, 3, 1]),
    ],
)
def test_the_points_of_a_part_are_shared_out(standard, tmp_path, points, shares):
    (tmp_path / "points.toml").write_text(f"[points]\n{points}")
    source, _ = compose(
        nbformat.read(build.SOURCE, 4), read_settings(tmp_path / "points.toml"), standard.problem
    )
    assert [points_of(source)[name] for name in ("b_step", "b_loop", "b_samples")] == shares


@pytest.mark.parametrize(
    "text, message",
    [
        ("titel = 'x'", "titel: .*did you mean `title`"),
        ("title = MCMC", "line 2.*`title = MCMC`.*needs quotes"),
        ("s =\xa01", "no-break space"),
        ("title = ' '", "title: give some text"),
        ("s = 0,5", "`s = 0,5`.*decimals a point"),
        ("s = '1'", "s: give a number"),
        ("s = 0", "s: give a width"),
        ("s = nan", "s: give a number"),
        ("s = 0.002", "s: only .*wider prior"),
        ("s = 1\nS = 2", "differ only in case"),
        ("due = '03/05/2027'", "due: write the date as 2027-03-05"),
        ("standardise = 'no'", "standardise: write true or false"),
        ("data = 'absent.csv'", "data: .*absent.csv: cannot read"),
        ("label = 'colour'", "data: .*no column 'colour'"),
        ("[test_points]\nA = [1]", r"test_points.A: give two numbers"),
        ("[test_points]\nA = (1, 2)", r"`A = \(1, 2\)`.*\[brackets\]"),
        ("[test_points]\n'a\"b' = [1, 2]", "letters and digits"),
        ("[test_points]\nA = [1, 2]\ns = 2", "move `s` to the top"),
        ("[points]\ndue = 2027-03-05", "move `due` to the top"),
        ("points = 20", r"points: write \[points\]"),
        ("[points]\nb_stepp = 1", "points.b_stepp: .*did you mean `b_step`"),
        ("[points]\na = -1", "points.a: give a number, 0 or more"),
        ("[points]\nb = 2\nb_step = 3", "points.b: .*come to 3"),
        ("[questions]\ntext = 'Why?'", r"start each with \[\[questions\]\]"),
        ("[[questions]]\ntext = 'Why?'", r"questions\[1\].points: say what"),
        (r'title = "Is $\beta$ 1?"', r"line 2: in double quotes, \\beta .*single quotes"),
        (r'title = "Why is $\nabla E$ zero?"', r"double quotes, \\nabla"),
        (r'title = "Is $a \nleq b$?"', r"double quotes, \\nleq"),
        (r'title = "Is \nu small?"', r"double quotes, \\nu "),
        (r'title = "Is $\sigma$ small?"', r"double quotes, \\sigma"),
        ('title = """Why\nis $\\tau$ long?"""', r"double quotes, \\tau"),
        (r'data = "class\new.csv"', r"line 1: in double quotes, \\new"),
        ("title = 'Barker's rule'", "triple ones.* apostrophe"),
        ("features = [1]", "features: .*two features, not 1"),
    ],
)
def test_a_fault_in_the_settings_names_the_key_and_the_remedy(tmp_path, text, message):
    with pytest.raises(UserError, match=f"edition.toml: .*{message}"):
        load(tmp_path, text)


@pytest.mark.parametrize(
    "typed, read",
    [
        (r'"Is $\\nabla E$ zero?\nand $x$?"', "Is $\\nabla E$ zero?\nand $x$?"),
        (r"'Is $\nabla E$ zero?'  # not " + r'"\nabla"', r"Is $\nabla E$ zero?"),
        ("'''It's \"$\\nu$\":\n\tnow'''", 'It\'s "$\\nu$":\n\tnow'),
        (r'"Caf\u00e9 \"au lait\""', 'Café "au lait"'),
    ],
)
def test_backslashes_that_toml_keeps_are_not_refused(tmp_path, typed, read):
    (tmp_path / "a.toml").write_text(f"[[questions]]\npoints = 1\ntext = {typed}")
    assert read_settings(tmp_path / "a.toml").questions[0].text == read


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_settings_as_windows_saves_them(tmp_path, encoding):
    (tmp_path / "a.toml").write_bytes("title = 'Série 3 – été'\r\ns = 2\r\n".encode(encoding))
    assert read_settings(tmp_path / "a.toml").title == "Série 3 – été"


def test_three_features_are_refused_and_two_of_them_taken(tmp_path, data):
    x, y = data
    rows = np.column_stack([x, x[:, 0] ** 2, y])
    np.savetxt(tmp_path / "wide.csv", rows, "%g", ",", header="a,b,c,label", comments="")
    with pytest.raises(UserError, match="features: .*takes two features, not 3"):
        load(tmp_path, "data = 'wide.csv'\nfeatures = ['a', 'b', 'c']")
    np.testing.assert_array_equal(
        load(tmp_path, "data = 'wide.csv'\nfeatures = ['a', 'b']").problem.x, x
    )


def test_settings_as_people_type_them(tmp_path):
    made = load(tmp_path, f"\ufeff{DATA}Title = 'Été'\r\nDue = '2027-03-05'\r\nstandardize = false")
    assert (made.settings.title, made.settings.due) == ("Été", datetime(2027, 3, 5, 23, 59, 59))
    assert "**Due Friday 5 March 2027.**" in text_of(made.source)


@pytest.mark.slow
def test_everyday_units_get_advice_that_works(tmp_path):
    write_people(tmp_path / "people.csv")
    people = "data = 'people.csv'\npositive = 'yes'\n"
    with pytest.raises(UserError, match="no chain would mix. Set standardise = true"):
        load(tmp_path, people)
    with pytest.raises(UserError, match=r"test_points: give your own.*mean is \(4\d"):
        load(tmp_path, people + "standardise = true")

    def notes(text):
        made = load(tmp_path, text)
        return doubts.of_problem(made.settings, made.problem)

    scaled = people + "standardise = true\n[test_points]\n"
    assert [note[:13] for note in notes(scaled + "A = [40, 5e4]\nB = [400, 5e4]")] == [
        "test_points.B"
    ]
    with pytest.raises(UserError, match="test_points: A is .* sd from .*in its units"):
        notes(scaled + "A = [-900, 0]\nB = [400, 5e4]")
    write_people(tmp_path / "people.csv", scale=(1e-3, 1e-6))
    with pytest.raises(UserError, match="prior outweighs the data.*Set standardise"):
        notes(people)
    with pytest.raises(UserError, match="test_points: A is"):  # they are still the default ones
        notes(people + "s = 300")
    assert notes(people + "s = 300\n[test_points]\nA = [0.04, 0.07]") == []


def test_an_instructor_may_edit_the_source(tmp_path):
    made = with_source(tmp_path, "shows a tumour", "of {{n}} pixels shows a cyst")
    assert "of 80 pixels shows a cyst" in text_of(made.student)
    with pytest.raises(UserError, match=r"no \{\{titel\}\}; did you mean `title`"):
        with_source(tmp_path, "{{title}}", "{{titel}}")
    with pytest.raises(UserError, match="must keep its line that sets training_data"):
        with_source(tmp_path, "training_data =", "mine =")


@pytest.mark.slow
def test_the_model_answers_experiment_decides_whether_the_gap_is_real(standard, exact):
    names = given(standard)
    exec(standard.answers["b_step_code"] + "\n" + standard.answers["b_loop_code"], names)
    code = re.search(r"(?s)```python\n(.*)```", standard.answers["c_comparison"])[1]
    assert f"stretched_chain({standard.problem.stretch}, 10_000, seed)" in text_of(standard.student)
    E, w_star = names["selfcheck"]._energy, names["w_star"]  # ours is the quicker of the two

    def experiment(energy, code=code):
        names["E"] = energy
        exec(code, names)
        return names["gap"], names["error"]

    # Ten chains give Student's t with 9 degrees of freedom, which passes 4 once in 320 times.
    gap, error = experiment(E)
    assert abs(gap / error).max() > 8 and abs((gap - (exact.mean - w_star)) / error).max() < 4
    gap, error = experiment(lambda w: E(np.array([w, 2 * w_star - w])).mean())  # with no skew
    assert abs(gap / error).max() < 4
    _, error = experiment(E, re.sub(r"chain\(\d+", "chain(1", code))  # the prescribed step
    assert abs((exact.mean - w_star) / error).max() < 4


@pytest.mark.slow
def test_the_chains_behind_the_rubric_follow_the_rule(standard):
    E = helpers.energy_function(standard.problem.x, standard.problem.y)
    checks.check_samples(standard.problem.chains(np.ones(3), 2, 10_001)[:, 1], E)
    other = Problem(standard.problem.x, standard.problem.y, 0.2, {})
    with pytest.raises(AssertionError, match="on this energy"):
        checks.check_samples(other.chains(np.ones(3), 2, 10_001)[:, 1], E)


@pytest.mark.slow
def test_the_ranges_of_the_rubric_hold_right_chains_and_not_wrong_ones(standard):
    def spans(name, row):
        line = re.search(rf"(?m)^\| {row} \|.*", standard.rubric[name])[0].replace("−", "-")
        return np.array(re.findall(r"(\S+) to (\S+)", line), dtype=float), line

    (at_B, line), (of_mean, _) = spans("d_interpretation", "B"), spans("c_comparison", "mean")
    low, high = np.vstack([of_mean, at_B]).T

    def outside(E, n=100):
        found = []
        for seed in range(n):
            w = helpers.metropolis(E, np.ones(3), 10_001, seed=seed, vectorized=True).samples
            p = helpers.p1((-1, -1), w)
            found.append([*w.mean(axis=0), p.mean(), p.std(), *np.quantile(p, [0.025, 0.975])])
        return ((found < low) | (found > high)).mean(axis=0).max()

    # 1.5% lie outside on average; its error is that of 100 chains and of the rubric's 400.
    most = 0.015 + 5 * (0.015 * (1 / 100 + 1 / 400)) ** 0.5
    E = helpers.energy_function(standard.problem.x, standard.problem.y)
    assert outside(E) < most < outside(lambda w: E(w) / 3)
    assert at_B[3, 0] < 0.5 and 0 < float(re.findall(r"([\d.]+)%", line)[0]) < 10
    assert list(standard.rubric) == [
        "a_argument",
        "c_comparison",
        "d_histograms",
        "d_interpretation",
    ]


def words(text):
    return " ".join(re.findall(r"\w+|[-+*/<>]", text))


def leaks(files, made):
    """The pieces of answers, rubric and results that these files hold, however they are spaced."""
    secrets = {"def metropolis(energy", "def exact_posterior", "def fill_chain", "BEGIN SOLUTION"}
    secrets |= {"r < rho else", ".mean(axis=0)", "2.257", "0.177"}
    stubs = "\n".join(cell.source for cell in made.student.cells if cell.id in made.answers)
    for text in [*made.answers.values(), *made.rubric_cells.values()]:
        pieces = re.split(r"\n|(?<=[a-z$])\. ", text)
        secrets |= {piece for piece in pieces if len(words(piece)) > 20 and piece not in stubs}
    everything = ""
    for name, content in files.items():
        text = content.decode()
        if name.endswith(".ipynb"):  # every string in it, be it source, output or metadata
            strings = re.findall(r'"(?:[^"\\]|\\.)*"', text)
            text = "".join(map(json.loads, strings))
        everything += words(text) + " "
    return {secret for secret in secrets if words(secret) in everything}


@pytest.mark.parametrize("which", ["standard", "own"])
def test_no_answer_is_in_what_students_get(which, request):
    made = request.getfixturevalue(which)
    files = release._student_files(made)
    assert leaks(files, made) == set()
    assert not any(cell.get("outputs") for cell in made.student.cells)
    assert not [name for name in files if re.search("descriptions|source|migrate|marking", name)]
    assert not re.search("-e|nbgrader|course", files["requirements.txt"].decode())


def test_the_search_for_leaks_finds_any_one_answer_wherever_it_is(own):
    secrets = [*own.answers.values(), *own.rubric_cells.values()]
    assert len(secrets) == 15
    for n, secret in enumerate(secrets):
        cell = [
            new_code_cell(secret),
            new_code_cell(outputs=[new_output("stream", text=secret)]),
            new_code_cell(metadata={"note": secret}),
        ][n % 3]
        notebook = nbformat.writes(nbformat.v4.new_notebook(cells=[cell]))
        assert leaks({"a.ipynb": notebook.encode()}, own)
        assert leaks({"a.py": secret.replace(" ", "  ").encode()}, own)
    assert leaks({"helpers.py": Path(helpers.__file__).read_bytes()}, own)


def test_nothing_is_overwritten_and_solutions_stay_outside(tmp_path, capsys):
    (tmp_path / "kept.txt").write_text("mine")
    new = str(tmp_path / "new")
    assert main(["release", str(tmp_path)]) == 1
    assert main(["release", new, "--solutions", str(tmp_path)]) == 1
    assert capsys.readouterr().err.count("nothing is overwritten") == 2
    assert main(["release", new, "--solutions", f"{new}/answers"]) == 1
    assert "must be outside" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["kept.txt"]


def hand_in(folder, solved):
    """Hand in from a released folder, and see that none of our code came from elsewhere."""
    nbformat.write(solved, folder / "assignment.ipynb")
    script = (
        "import sys, runpy\n"
        "try: runpy.run_module('coursekit', run_name='__main__')\n"
        "finally:\n"
        "    for name, module in list(sys.modules.items()):\n"
        "        if name.startswith(('coursekit', 'helpers', '_helpers')):\n"
        "            print('>', module.__file__)"
    )
    command = [sys.executable, "-Bc", script, "handin", "--name", "Student A"]
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    said = subprocess.check_output(command, cwd=folder, text=True, env=env)
    used = re.findall("(?m)^> (.*)", said)
    assert len(used) > 3 and all(Path(folder, file).is_relative_to(folder) for file in used)
    assert (folder / "handin" / "Student_A-handin.pdf").read_bytes().startswith(b"%PDF")


def exports_begin_with_the_assignment(notebook):
    assert "class SelfCheck" in text_of(notebook)  # as plain source, for whoever unfolds it
    for exporter in (MarkdownExporter(), HTMLExporter(sanitize_html=True), LatexExporter()):
        if isinstance(exporter, LatexExporter):  # whose Markdown alone needs pandoc
            exporter.exclude_markdown = True
        text, _ = exporter.from_notebook_node(notebook)
        assert "metropolis" in text and "SelfCheck" not in text and "training_data" not in text


@pytest.mark.slow
def test_release_with_an_instructors_own_settings(own, tmp_path):
    folder, solutions = tmp_path / "set", tmp_path / "set-solutions-2"
    (tmp_path / "set-solutions").mkdir()
    assert main(["release", str(folder), "--settings", str(own.settings.path)]) == 0
    written = {str(path): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert leaks(written, own) == set()
    solved = nbformat.read(solutions / "solved.ipynb", 4)
    said = [out.get("text", "") for cell in solved.cells for out in cell.get("outputs", [])]
    assert sum(text.startswith("Passed:") for text in said) == 5
    rubric = (solutions / "rubric.md").read_text(encoding="utf-8")
    assert "| Student A |" in rubric and "e_question (out of 4)\n\nFull marks" in rubric
    moved = shutil.move(solutions, tmp_path / "elsewhere")
    assert build.load(None, Path(moved)).student == nbformat.read(folder / "assignment.ipynb", 4)
    guides = stored.read(Path(moved, stored.FILE)).newest.guides
    assert "data:image/png" in guides["d_histograms"]
    hand_in(folder, solved)
    for notebook in (nbformat.read(folder / "assignment.ipynb", 4), solved):
        exports_begin_with_the_assignment(notebook)
    plot = next(cell for cell in solved.cells if cell.id == "given_plot").outputs
    assert [set(output.data) for output in plot] == [{"image/png", "text/plain"}]
    assert plot[0].metadata["image/png"]["alt"] == plot[0].data["text/plain"]
    assert "training points" in plot[0].data["text/plain"]


@pytest.mark.slow
def test_release_writes_nothing_unless_the_solved_edition_gets_full_marks(tmp_path, capsys):
    with_source(tmp_path, "samples.mean(axis=0)", "np.median(samples, axis=0)")
    assert main(["release", str(tmp_path / "set"), "--from", str(tmp_path)]) == 1
    assert re.search(r"(?s)not get full marks.*c_mean.*not the mean", capsys.readouterr().err)
    assert not list(tmp_path.glob("set*"))
