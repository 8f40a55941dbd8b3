"""Each kind of mark, in the terminal and in a file."""

import numpy as np
import pytest

from modeldsl.core.figures import Axis, Band, Contour, Figure, Labels, Line, Panel, Points
from modeldsl.render.clipping import within
from modeldsl.render.images import image
from modeldsl.render.text_plots import text_plot


def drawn(*marks):
    figure = Figure("`a b` ~ x", [Panel(marks, Axis("x"), Axis("`a b`"))])
    return "\n".join(line.plain for line in text_plot(figure, 80)), image(figure, "svg").decode()


def test_a_band_is_shaded_and_widens_the_axis():
    text, svg = drawn(Line([0, 1], [0, 1]), Band([0, 1], [-20, -1], [1, 2]))
    assert "░░░" in text and "-20" in text
    assert "opacity: 0.18" in svg and "−20" in svg


def test_a_label_that_has_no_room_gives_way_to_earlier_ones():
    x = y = [0, 1, *[0.5] * 6]
    for picture in drawn(
        Points(x, y), Labels(x, y, ["low", "high", "first", *["later"] * 4, "end"])
    ):
        assert all(word in picture for word in ("low", "high", "first"))
        assert ">end<" not in picture and "end " not in picture


def test_a_contour_leaves_the_axes_alone():
    contour = Contour([0, 0.2, 0.5, 0.9], [900, 0.8, 0.5, 0.3], "level")
    text, svg = drawn(Points([0, 1], [0, 1]), contour)
    assert "level" in text and "800" not in text
    assert ">level<" in svg and ">800<" not in svg


def test_a_quoted_name_is_drawn_without_its_backticks():
    for picture in drawn(Points([0, 1], [0, 1])):
        assert "a b ~ x" in picture and "`" not in picture


def test_lines_are_cut_at_the_frame():
    frame = np.array([[0, 1], [0, 1.0]])
    points = np.array([[-1e12, 0.5], [0.5, 0.5], [0.5, 1e12], [9, 9]])
    across, up = within(points, frame, joined=True)
    assert across == pytest.approx(np.array([[0, 0.5], [0.5, 0.5]]), abs=1e-3)
    assert up == pytest.approx(np.array([[0.5, 0.5], [0.5, 1]]))
    assert [run.tolist() for run in within(points, frame, joined=False)] == [[[0.5, 0.5]]]
