"""Notebook 12's computed tables and sentences. Every name from a file is shown as it was typed."""

from collections.abc import Iterable, Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype
from scipy.stats import hypergeom, norm

from coursekit import report, tables
from coursekit._data.cells import shorten, some
from coursekit._posterior.estimator import BayesianClassifier
from coursekit.report import Markdown, counted, literal

MOST_K = 0.7  # Pareto's k, above which a reweighted prediction cannot be trusted
_SLIGHT, _STRONG = 1, 3  # changes in log Z, which are odds of about 3 to 1 and 20 to 1
_MOST_ROWS, _MOST_LINES = 12, 5  # of a table or of notes, and of cases in doubt
_FEWEST = 5  # rows of a class that are worth averaging


def overview(table: pd.DataFrame) -> Markdown:
    """What each column holds, and any sign that it is no measurement."""
    rows = {}
    for name, column in table.items():
        kind = "numbers" if is_numeric_dtype(column) else "words"
        first = "".join(map(tables.as_text, column.dropna().head(1).tolist()))
        rows[literal(name)] = [
            "yes or no" if is_bool_dtype(column) else kind,
            literal(shorten(first, 24)),
            column.nunique(),
            column.isna().sum(),
            tables.objection(column),
        ]
    return report.table(["holds", "such as", "different values", "gaps", "warning"], rows, ",.0f")


def chosen(X: pd.DataFrame, y: pd.Series) -> Markdown:
    """What the model is to be given."""
    return Markdown(
        f"**{len(y):,} rows have a label**, and {y.sum():,} of them have {literal(str(y.name))}, "
        f"which is class 1. The model gets {counted(str(X.shape[1]), 'column')}: "
        f"{some(map(literal, X), 30)}."
    )


def gaps(labelled: pd.DataFrame, X: pd.DataFrame, y: pd.Series) -> Markdown:
    """What leaving out the rows with gaps would cost, and how those rows differ from the rest."""
    lacking = {literal(name): column.isna() for name, column in labelled.items() if column.hasnans}
    if not lacking:
        return Markdown("No labelled row has a gap.")
    lacking["**any column**"] = labelled.isna().any(axis=1)
    lacking["**any column that we chose**"] = X.isna().any(axis=1)
    rows = {
        name: [f"{gap.sum():,}", f"{gap.mean():.0%}", _difference(gap, X, y)]
        for name, gap in lacking.items()
    }
    return report.table(["rows with a gap", "share", "those rows, against the rest"], rows)


def _difference(gap: pd.Series, X: pd.DataFrame, y: pd.Series) -> str:
    """Where these rows differ most from the others, if by more than chance would give anywhere."""
    if gap.all() or not gap.any():
        return ""
    traits = pd.get_dummies(X, prefix_sep=" = ").assign(**{str(y.name): y}).astype(float)
    chances = traits.apply(lambda trait: _chance(trait.dropna(), gap))
    name = chances.idxmin()
    if chances[name] > 0.05 / len(chances):
        return "no clear difference"
    is_share = traits[name].dropna().isin([0, 1]).all()
    these, others = (
        f"{traits[name][rows].mean():{'.0%' if is_share else '.4g'}}" for rows in (gap, ~gap)
    )
    return f"{literal(shorten(name, 60))}: {these}, against {others}"


def _chance(trait: pd.Series, gap: pd.Series) -> float:
    """How often as many rows, drawn at random, would have a mean so far from that of all rows."""
    drawn, n = trait[gap[trait.index]], len(trait)
    if trait.nunique() < 2 or len(drawn) in (0, n):
        return 1.0
    if trait.isin([0, 1]).all():  # a rare category is far from Gaussian
        count = hypergeom(n, trait.sum(), len(drawn))
        return 2 * min(count.cdf(drawn.sum()), count.sf(drawn.sum() - 1))
    ranks = trait.rank()  # and so is a skewed measurement
    error = ranks.std() * np.sqrt(1 / len(drawn) - 1 / n)
    return 2 * norm.sf(abs(ranks[drawn.index].mean() - ranks.mean()) / error)


def fit(classifier: BayesianClassifier) -> Markdown:
    """The prior's width, the evidence, and whether the chains can be trusted."""
    if not classifier.converged_:
        return Markdown(
            f"**The sampler did not converge** at s = {classifier.s_:g}, so do not rely on what "
            "follows. Choose fewer columns, or set a smaller s."
        )
    chooser = "The evidence chose" if classifier.s is None else "You chose"
    evidence = "could not be found"
    if np.isfinite(classifier.log_evidence_):
        evidence = f"is {classifier.log_evidence_:.1f}".replace("-", "\N{MINUS SIGN}")
    return Markdown(
        f"**{chooser} s = {classifier.s_:g}**, where log Z {evidence}. The sampler converged on "
        f"all {classifier.weights_.shape[1]} weights."
    )


def widths(classifiers: Iterable[BayesianClassifier]) -> Markdown:
    """The evidence at each of these classifiers' s."""
    known = {f"{one.s_:.2g}": one.log_evidence_ for one in classifiers}
    row = [log_Z if np.isfinite(log_Z) else "unknown" for log_Z in known.values()]
    return report.table([f"s = {s}" for s in known], {r"$\log Z$": row}, ".1f")


def losses(whole: BayesianClassifier, without: Mapping[str, BayesianClassifier]) -> Markdown:
    """How log Z changes when each thing is left out, the greatest loss first."""
    changes = pd.Series(
        {name: m.log_evidence_ - whole.log_evidence_ for name, m in without.items()}
    )
    rows: dict[str, list[object]] = {}
    for name, change in changes.round(1).sort_values(kind="stable").items():
        known = np.isfinite(change)
        rows[f"without {literal(name)}"] = [change, _worth(change)] if known else ["unknown", ""]
    return report.table([r"change in $\log Z$", "the evidence says that"], rows, ".1f")


def _worth(change: float) -> str:
    if change < -_STRONG:
        return "it is needed"
    if change < -_SLIGHT:
        return "it helps a little"
    if change > _STRONG:
        return "the model is better without it"
    return "it hinders a little" if change > _SLIGHT else "it makes little difference"


def collinear(X: pd.DataFrame) -> Markdown:
    """The three pairs of columns that are most correlated. Words go by their closest category."""
    parts = [pd.get_dummies(X[[name]], prefix_sep=" = ").astype(float) for name in X]
    owners = np.repeat(range(len(parts)), [part.shape[1] for part in parts])
    correlations = pd.concat(parts, axis=1).corr().fillna(0)  # a constant goes with nothing
    pairs = {}
    for one, other in combinations(range(len(parts)), 2):
        block = correlations.loc[owners == one, owners == other]
        i, j = np.unravel_index(block.abs().to_numpy().argmax(), block.shape)
        names = (literal(shorten(name)) for name in (block.index[i], block.columns[j]))
        pairs[" and ".join(names)] = block.iloc[i, j]
    if not pairs:
        return Markdown("The model has only one column, so no other can stand in for it.")
    closest = sorted(pairs, key=lambda pair: -abs(pairs[pair]))[:3]
    return report.table(["correlation"], {pair: [pairs[pair]] for pair in closest}, ".2f")


def reweighting(k: pd.Series) -> Markdown:
    """Whether every case's reweighted prediction can be trusted."""
    doubtful = k.index[~(k <= MOST_K)]
    if doubtful.empty:
        return Markdown(f"**Reweighting works for all {len(k):,} cases**: no $k$ is over {MOST_K}.")
    return Markdown(
        f"**Reweighting cannot be trusted for {len(doubtful):,} of the {len(k):,} cases**, whose "
        f"$k$ is over {MOST_K}, so the held-out score may be too kind. Rows: {some(doubtful)}."
    )


def scores(predictions: Mapping[str, pd.Series | np.ndarray | float], y: pd.Series) -> Markdown:
    """For each way of predicting: its errors, those that it expected, and its log score."""
    rows = {}
    for name, prediction in predictions.items():
        p = np.broadcast_to(prediction, y.shape)
        right = np.where(y, p, 1 - p).clip(min=1e-16)  # 1 - p can round to 0
        rows[name] = [np.sum((p > 0.5) != y), np.minimum(p, 1 - p).sum(), np.log(right).sum()]
    return report.table(["errors", "errors that it expected", "total log score"], rows, ",.0f")


def predictions(spread: pd.DataFrame, notes: pd.Series, outcome: str, reliable: bool) -> Markdown:
    """How many new cases are clear, which are in doubt, and which were not predicted."""
    if not reliable:
        return Markdown("**The chains are too short**, so trust none of these predictions.")
    doubt = np.minimum(spread["mean"], 1 - spread["mean"])
    clear = spread["mean"][(doubt <= 0.05) & ~spread["far"]]
    tally = f": {sum(clear > 0.5):,} with {literal(outcome)}, and {sum(clear < 0.5):,} without"
    lines = [
        f"**{len(clear):,} of {len(spread):,} can be called** with at most a 5% chance of error "
        f"each{tally if len(clear) else ''}.\n"
    ]
    doubtful = doubt[doubt > 0.05].sort_values(ascending=False).index
    for row, case in spread.loc[doubtful[:_MOST_LINES]].iterrows():
        lines.append(f"- Row {row} has probability {case['mean']:.2f}, with sd {case['sd']:.2f}.")
    if len(doubtful) > _MOST_LINES:
        lines.append(f"- The saved file has {len(doubtful) - _MOST_LINES:,} more in doubt.")
    if spread["far"].any():
        far = _rows(spread.index[spread["far"]])
        lines.append(f"- {far}: far from all the training data, where the model is untested.")
    return Markdown("\n".join([*lines, *_remarks(notes)]))


def _remarks(notes: pd.Series) -> list[str]:
    """A line for each different note. Those on rows that got no prediction come first."""
    rows = notes[notes != ""].groupby(notes).groups
    ranked = sorted(rows, key=lambda note: (not note.startswith("not predicted"), -len(rows[note])))
    lines = [f"- {_rows(rows[note])}: {literal(note)}." for note in ranked[:_MOST_ROWS]]
    return [*lines, "- The saved file has more notes."] if ranked[_MOST_ROWS:] else lines


def _rows(numbers: pd.Index) -> str:
    return f"{'Rows' if len(numbers) > 1 else 'Row'} {some(numbers, 6)}"


def least_sure(case: pd.Series, without: Mapping[str, pd.Series]) -> Markdown:
    """One case's prediction, and what it would be if each column were unknown."""
    rows: dict[str, list[object]] = {
        f"row {case.name}, from every column": [case["mean"], case["sd"], ""]
    }
    moves = {name: abs(other["mean"] - case["mean"]) for name, other in without.items()}
    for name in sorted(moves, key=lambda name: -moves[name])[:_MOST_ROWS]:
        mean, sd = without[name][["mean", "sd"]]
        low, high = sorted([mean, case["mean"]])
        crosses = low < 0.49 and high > 0.51  # by more than Monte Carlo error
        rows[f"without {literal(name)}"] = [mean, sd, "changes sides" if crosses else ""]
    return report.table(["mean probability", "sd", ""], rows, ".2f")


def beside_its_kind(case: pd.Series, X: pd.DataFrame, y: pd.Series) -> Markdown:
    """A case's numbers, beside each class's mean: among rows of its own categories, if enough."""
    words = tables.word_columns(X)
    alike = X[words].astype(object).eq(case[words].dropna()).all(axis=1)
    are_enough = min(y[alike].sum(), (1 - y[alike]).sum()) >= _FEWEST
    numbers = X.drop(columns=words).astype(float)
    means = (numbers[alike] if are_enough else numbers).groupby(y).mean()
    rows: dict[str, list[object]] = {}
    for name, column in means.items():
        own = "a gap" if pd.isna(case[name]) else float(case[name])
        rows[literal(name)] = [own, *column]
    kinds = some(literal(shorten(tables.as_text(case[name]))) for name in words)
    among = f"the rows that share its categories ({kinds})" if words and are_enough else "all rows"
    columns = [f"row {case.name}", "mean of class 0", "mean of class 1"]
    if not rows:
        return Markdown("The model has no column of numbers to compare.")
    return Markdown(f"The means are over {among}.\n\n{report.table(columns, rows, '.4g')}")
