import numpy as np
import pandas as pd
import pytest

from orchestrator.errors import InputError
from orchestrator_methods.advml import METHOD
from orchestrator_methods.advml.pairing import later_visits

OPTIONS = {"eye": "eye", "time": "years", "severity": "grade", "gap": 2}


def label(rows, **changes):
    """`rows` are "subject,eye,years,grade"; an option changed to None is left out."""
    table = pd.DataFrame([row.split(",") for row in rows], columns=["id", "eye", "years", "grade"])
    table.index += 2
    options = {key: value for key, value in (OPTIONS | changes).items() if value is not None}
    return METHOD.label(table, "id", options)


@pytest.mark.parametrize(
    ("times", "gap", "tolerance", "pairs"),
    [
        ([1, 3, 7, 9], 2, 0, [(1, 3), (7, 9)]),
        ([4, 0, 2], 2, 0, [(0, 2), (2, 4)]),
        ([0.1, 0.3], 0.2, 0, [(0.1, 0.3)]),
        ([0, 1.7, 2.1], 2, 0, []),
        ([0, 1.7, 2.1], 2, 0.5, [(0, 2.1)]),
    ],
)
def test_visits_pair_with_the_nearest_one_a_gap_later(times, gap, tolerance, pairs):
    later = later_visits(np.array(times), gap, tolerance)
    assert [(times[first], times[second]) for first, second in enumerate(later) if second >= 0] == pairs


def test_the_earlier_visit_is_labelled_and_recoveries_are_dropped():
    grades = [(3, 8), (8, 9), (9, 12), (10, 8)]
    labelled = label(
        [f"s{n},L,{2 * visit},{grade}" for n, pair in enumerate(grades) for visit, grade in enumerate(pair)]
    )
    assert labelled.rows.tolist() == [0, 2, 4]
    assert [labelled.labels[index] for index in labelled.target] == ["not advanced", "progresses", "advanced"]


def test_the_threshold_is_an_option():
    assert label(["a,L,0,8", "a,L,2,9"], threshold=10).target.tolist() == [0]


def test_pairs_never_cross_eyes_or_subjects_and_skip_empty_cells():
    rows = ["a,L,0,1", "a,R,2,1", "b,L,2,1", "c,L,0,1", "c,L,2,", "d,,0,1", "d,,2,1", "e,L,,1", "f,L,2,9", "f,L,0,1"]
    assert label(rows).rows.tolist() == [9]


def test_without_options_the_tables_own_target_stands():
    assert label(["a,L,0,1"], **dict.fromkeys(OPTIONS)) is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tolerence": 1}, "Did you mean 'tolerance'"),
        ({"eye": None, "time": None, "severity": None}, "`time` is missing"),
        ({"severity": "grades"}, "no column 'grades'.*Did you mean 'grade'"),
        ({"gap": 0}, "options.gap: 0"),
        ({"gap": [2, 3]}, "options.gap"),
        ({"tolerance": 2}, "below the gap"),
        ({"gap": 3}, "Change `gap`, or raise `tolerance`"),
        ({"eye": None}, "Rows 2 and 3.*options.eye"),
    ],
)
def test_bad_options_get_one_message(changes, message):
    with pytest.raises(InputError, match=message):
        label(["a,L,0,1", "a,R,0,5", "a,L,2,1"], **changes)
