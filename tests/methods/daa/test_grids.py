import numpy as np
import pandas as pd
import pytest

from orchestrator.errors import InputError
from orchestrator_methods.daa.grids import BLIND_SPOT, lay_out, mirror_order, read_grid, standard_grid


@pytest.mark.parametrize(
    ("name", "rows", "blind"),
    [
        ("30-2", [4, 6, 8, 10, 10, 10, 10, 8, 6, 4], [36, 46]),
        ("24-2", [4, 6, 8, 9, 9, 8, 6, 4], [26, 35]),
        ("10-2", [2, 6, 8, 8, 10, 10, 8, 8, 6, 2], []),
    ],
)
def test_a_pattern_is_numbered_along_its_rows_from_the_top_left(name, rows, blind):
    grid, numbers = read_grid(name, sum(rows)), np.arange(1, sum(rows) + 1)
    picture = lay_out(numbers, grid)
    assert np.isfinite(picture).sum(1).tolist() == rows
    np.testing.assert_array_equal(picture[np.isfinite(picture)], numbers)
    assert numbers[grid.among(BLIND_SPOT)].tolist() == blind
    assert not read_grid(name, sum(rows) - len(blind)).among(BLIND_SPOT).any()


def test_24_2_lies_within_30_2():
    wide = standard_grid("30-2")
    assert standard_grid("24-2").among(list(zip(wide.x, wide.y, strict=True))).all()


def test_24_2_agrees_with_a_published_table(reference):
    table, grid = pd.read_csv(reference / "data" / "uwhvf" / "Coord_242.csv"), standard_grid("24-2")
    np.testing.assert_array_equal(np.transpose([grid.x, grid.y])[table.LocID - 1], table[["X", "Y"]])


@pytest.mark.parametrize(("name", "points"), [("30-2", 76), ("30-2", 74), ("24-2", 54), ("24-2", 52), ("10-2", 68)])
def test_mirroring_reads_a_left_eye_as_a_right_one_and_undoes_itself(name, points):
    grid, right = read_grid(name, points), np.arange(points)
    flipped = lay_out(right, grid)[:, ::-1]
    left, order = flipped[np.isfinite(flipped)], mirror_order(grid)
    np.testing.assert_array_equal(left[order], right)
    np.testing.assert_array_equal(order[order], right)


def test_a_custom_grid_in_any_order():
    grid = read_grid({"x": [4, 0, -4], "y": [-2, 7, -2]}, 3)
    pictures = lay_out(np.array([[1, 2, 3], [4, 5, 6]]), grid)
    np.testing.assert_array_equal(pictures[1], [[np.nan, 5, np.nan], [6, np.nan, 4]])
    assert mirror_order(grid).tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("24-2", "54 points, or 52 without the blind spot, and the input `field` has 2 columns"),
        ("10-2", "68 points, and"),
        ("G1", "one of 30-2, 24-2, 10-2"),
        ([1, 2], "one of 30-2"),
        ({"x": [1, 2, 3], "y": [1, 2, 3]}, "3 points, and"),
        ({"x": [1, 1], "y": [2, 2]}, r"\(1, 2\) more than once"),
        ({"x": [1, 2], "y": [1]}, "needs a number"),
        ({"x": [1, 2], "y": [1, None]}, "needs a number"),
        ({"x": "across", "y": "up"}, "needs a number"),
        ({"x": [1, 2]}, "needs a number"),
    ],
)
def test_a_grid_that_does_not_fit_is_refused(option, message):
    with pytest.raises(InputError, match=message):
        read_grid(option, 2)
