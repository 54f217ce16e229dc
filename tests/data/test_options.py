import pandas as pd
import pytest

from orchestrator.errors import InputError

GRID = {"table": "grid.csv", "x": "X right", "y": "y"}
POINTS = {"x": [-8.0, 0.1], "y": [3.0, 9.0]}


def load(study, text, grid=GRID):
    (study.folder / "grid.csv").write_text(text)
    return study.load(options={"grid": grid, "eye": "left"})


@pytest.mark.parametrize("text", ["name,x right,y\na,-8,3\nb,0.1,9\n", "Degrees;\ny;X Right\n3;−8\n;\n9;0,1\n"])
def test_a_table_becomes_its_columns_numbers(study, text):
    assert study.parts(load(study, text))[0].options == {"grid": POINTS, "eye": "left"}


def test_its_content_counts_and_its_place_does_not(study):
    pd.DataFrame(POINTS).to_excel(study.folder / "other.xlsx", sheet_name="2")
    first = load(study, "x right,y\n-8,3\n0.1,9\n")
    moved = load(study, "", {"table": "other.xlsx", "sheet": 2, "y": "y", "x": "x"})
    changed = load(study, "x right,y\n-8,3\n0.1,10\n")
    assert first.digest == moved.digest != changed.digest
    assert first.development.content_key == moved.development.content_key != changed.development.content_key


@pytest.mark.parametrize(
    ("text", "grid", "message"),
    [
        ("", GRID | {"table": "absent.csv"}, "absent.csv: No such file"),
        ("x left,y\n1,2\n", GRID, "no header names the column 'X right'"),
        ("x right,z\n1,2\n", GRID, "no column 'y'"),
        ("x right,y\n1,2\n,3\n", GRID, "row 3, column 'X right': the cell is empty"),
        ("x right,y\n1,up\n", GRID, "row 2, column 'y': 'up' is not a number"),
        ("", {"table": "grid.csv"}, "the option 'grid' has a `table:`"),
        ("", GRID | {"y": [1, 2]}, "the option 'grid' has a `table:`"),
    ],
)
def test_bad_tables(study, text, grid, message):
    with pytest.raises(InputError, match=message):
        load(study, text, grid)
