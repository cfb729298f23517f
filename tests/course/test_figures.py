"""What the figures refuse to draw, and that they can be read in any units and without colour."""

from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pytest

from coursekit import chain_figures, ensemble_figures, figures
from helpers import TEST_POINTS, find_optimum

THREE, SEVENTEEN = np.ones((50, 3)), np.ones((50, 17))


@pytest.fixture(autouse=True)
def style():
    with plt.rc_context():
        figures.use_style()
        yield
    plt.close("all")


@pytest.mark.parametrize(
    "draw",
    [
        lambda w, _: figures.boundaries(plt.gca(), w),
        lambda w, _: figures.boundaries(plt.gca(), w[0]),
        lambda w, _: ensemble_figures.traces([w], THREE[0]),
        lambda w, _: ensemble_figures.traces([THREE], w[0]),
        lambda w, _: ensemble_figures.cloud(w, THREE[0]),
        lambda w, _: ensemble_figures.cloud(THREE, w[0]),
        lambda w, exact: chain_figures.marginals(w, exact, THREE[0]),
        lambda w, _: chain_figures.means(w, *THREE[:3]),
        lambda w, _: chain_figures.means(THREE, *w[:3]),
    ],
)
def test_seventeen_weights_are_not_drawn_as_three(draw, exact):
    draw(THREE, exact)
    with pytest.raises(ValueError, match=r"must have shape .*3.*17"):
        draw(SEVENTEEN, exact)


def assert_the_x_axes_can_be_read():
    figure = plt.gcf()
    figure.draw_without_rendering()
    for ax in figure.axes:
        low, high = ax.get_xlim()
        labels = [t for t in ax.get_xticklabels() if low <= t.get_position()[0] <= high]
        assert not ax.xaxis.get_offset_text().get_text()
        assert len({label.get_text() for label in labels}) == len(labels) > 1
        level = [label.get_window_extent() for label in labels if not label.get_rotation()]
        assert not any(left.overlaps(right) for left, right in pairwise(level))


def test_the_cloud_of_a_salarys_weight_can_be_read():
    w = np.random.default_rng(0).normal((0.1, 2e-4, -5), (0.01, 1e-4, 0.6), (500, 3))
    ensemble_figures.cloud(w, w[0])
    assert_the_x_axes_can_be_read()


def test_the_close_up_of_a_sure_prediction_can_be_read(data, exact):
    w = np.random.default_rng(0).multivariate_normal(exact.mean, exact.cov, 500)
    points = {"low": (-1, -12), "high": (-1, 9)}
    ensemble_figures.prediction_histograms(w, points, exact, find_optimum(*data), zoom=True)
    assert_the_x_axes_can_be_read()


@pytest.mark.parametrize(
    "draw",
    [
        lambda: figures.curves([0, 1], dict.fromkeys("abc", [0, 1]), {"level": 1}),
        lambda: chain_figures.means(THREE, *THREE[:3]),
        lambda: ensemble_figures.traces([THREE] * 4, THREE[0]),
    ],
)
def test_lines_differ_in_more_than_colour(draw):
    draw()
    looks = [(line.get_linestyle(), line.get_marker()) for line in plt.gcf().axes[0].lines]
    assert len(set(looks)) == len(looks) >= 4


def test_the_figures_of_three_weights_refuse_more(data, exact):
    many = np.ones((50, 31))
    for draw in (
        lambda: chain_figures.path(np.sum, THREE[0], many),
        lambda: ensemble_figures.prediction_histograms(many, TEST_POINTS, exact, THREE[0]),
        lambda: ensemble_figures.spread_map(*data, many, TEST_POINTS, THREE[0]),
    ):
        with pytest.raises(ValueError, match=r"must have shape .*3.*31"):
            draw()
