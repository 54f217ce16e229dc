import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.data import Input, Needs
from orchestrator.data.balance import deal
from orchestrator.errors import InputError

TEACHER = {"aux": Input(kinds=("columns",)), "snps": Input(kinds=("columns",), role="training")}
WITH_SNPS = {"aux": {"columns": ["iop"]}, "snps": {"columns": ["cct"]}}


def ids(*numbers):
    return [f"{number:03d}" for number in numbers]


def sizes(cohort):
    return [len(subjects) for subjects in cohort.split.values()]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(rows=st.lists(st.tuples(st.integers(0, 25), st.integers(0, 3)), min_size=1, max_size=80), seed=st.integers(0, 9))
def test_subjects_stay_whole_whatever_the_order_and_training_sees_every_class(rows, seed):
    owner, classes = np.array(rows).T
    subject, stratum = owner.astype(str), np.unique(classes, return_inverse=True)[1]
    sides = deal(subject, stratum, (0.6, 0.2, 0.2), seed, first_sees_all=True)
    assert len(set(zip(subject, sides, strict=True))) == len(set(subject))
    assert set(stratum[sides == 0]) == set(stratum)
    assert (deal(subject[::-1], stratum[::-1], (0.6, 0.2, 0.2), seed, first_sees_all=True)[::-1] == sides).all()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(counts=st.lists(st.integers(3, 60), min_size=1, max_size=4), seed=st.integers(0, 9))
def test_each_side_gets_its_share_of_each_class(counts, seed):
    stratum = np.repeat(np.arange(len(counts)), counts)
    sides = deal(np.arange(len(stratum)).astype(str), stratum, (0.6, 0.2, 0.2), seed, first_sees_all=True)
    for index, count in enumerate(counts):
        held = np.bincount(sides[stratum == index], minlength=3)
        assert held.min() >= 1
        assert np.abs(held - count * np.array([0.6, 0.2, 0.2])).max() < 2


def test_the_default_split_follows_its_seed(study):
    first, again, other = study.load(), study.load(), study.load(seed=1)
    assert sizes(first) == sizes(other) == [18, 6, 6]
    assert first.split == again.split != other.split
    assert first.digest == other.digest
    assert [part.target.mean() for part in study.parts(first)] == [0.5] * 3


def test_a_continuous_target_is_balanced_on_quantiles(study):
    study.table = study.simulate(subjects=100, visits=1)
    cohort = study.load(target="iop", inputs={"aux": {"columns": "cct"}})
    test = study.parts(cohort)[2]
    assert (cohort.labels, test.target.dtype) == (None, np.float32)
    assert np.bincount((test.target // 20).astype(int)).tolist() == [4] * 5


@pytest.mark.parametrize(
    ("split", "expected"),
    [
        ({"fractions": [0.4, 0.4, 0.2]}, [12, 12, 6]),
        ({"fractions": [0.8, 0.2, 0]}, [24, 6, 0]),
        ({"train": ids(0, 1, 2), "validation": ids(3, 4), "test": ids(5)}, [3, 2, 1]),
        ({"train": ids(0, 1), "validation": ids(2, 3), "test": []}, [2, 2, 0]),
        ({"train": ids(*range(24)), "test": ids(*range(24, 30))}, [18, 6, 6]),
        ({"test": {"Site": ["a"]}}, [14, 6, 10]),
    ],
)
def test_split_forms(study, split, expected):
    cohort = study.load(split=split)
    assert sizes(cohort) == expected
    assert sum(cohort.rows.values()) + cohort.left_out.get("not named in the split", 0) == 60


def test_a_split_column_is_obeyed(study):
    study.table["part"] = study.table["site"].map({"A": "Train", "B": "val", "C": "TEST"})
    assert list(study.load(split="part").split.values()) == [ids(*range(start, 30, 3)) for start in range(3)]
    study.table.loc[1, "part"] = "test"
    with pytest.raises(InputError, match=r"'000' in both train \(row 2\) and test \(row 3\)"):
        study.load(split="part")


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ("site", "row 2, column 'site': 'A' is not a part"),
        ({"fractions": [0.5, 0.2, 0.1]}, "sum to 1"),
        ({"test": ["7"]}, "no row has '7'"),
        ({"test": {"site": ["D"]}}, "no row has 'D'"),
        ({"train": ids(0, 1), "test": ids(1)}, "'001' in both"),
        ({"train": ids(0, 1), "validation": ids(2, 4)}, "validation part has only one class"),
        ({"train_if_has": "aux"}, "validation part has no rows"),
        ({"train_if_has": "snps"}, "names no input"),
    ],
)
def test_bad_splits(study, split, message):
    with pytest.raises(InputError, match=message):
        study.load(split=split)


def test_no_subject_changes_sides_as_the_cohort_grows(study):
    earlier = study.load().split
    study.table = study.simulate(subjects=50)
    later = study.load(assignments=earlier, seed=5)
    assert all(set(earlier[side]) < set(later.split[side]) for side in earlier)
    assert sizes(later) == [30, 10, 10]
    with pytest.raises(InputError, match="an earlier sweep had it in train"):
        study.load(assignments=earlier, split={"test": earlier["test"] + earlier["train"][:2]})


def test_train_if_has_halves_the_others_and_hides_the_input_from_them(study):
    study.table.loc[36:, "cct"] = np.nan
    cohort = study.load(Needs(inputs=TEACHER, split={"train_if_has": "snps"}), inputs=WITH_SNPS)
    assert cohort.split["train"] == ids(*range(18))
    assert sizes(cohort) == [18, 6, 6]
    assert [list(part.inputs) for part in study.parts(cohort)] == [["aux", "snps"], ["aux"], ["aux"]]

    folds = [cohort.development.parts(fold, 3) for fold in range(3)]
    assert sum(len(validation) for _, validation in folds) == 48
    for train, validation in folds:
        assert set(train.subject) == set(cohort.split["train"]) - set(validation.subject)
        assert len(train) == 24
        with pytest.raises(KeyError):
            validation.take("snps", [0])


def test_a_methods_split_gives_way_where_the_data_does_not_allow_it(study):
    needs = Needs(inputs=TEACHER, split={"train_if_has": "snps"})
    assert sizes(study.load(needs)) == [18, 6, 6]
    study.table.loc[58:, "cct"] = np.nan
    cohort = study.load(needs, inputs=WITH_SNPS)
    assert "Too few subjects lack 'snps'" in cohort.notes[0]
    assert cohort.left_out == {"no snps, which training needs": 2}
    assert study.load(needs, inputs=WITH_SNPS, assignments=cohort.split).development == cohort.development


def test_folds_hold_out_each_development_subject_once(study):
    cohort = study.load()
    folds = [cohort.development.parts(fold, 4) for fold in range(4)]
    held_out = sorted(subject for _, validation in folds for subject in set(validation.subject))
    assert held_out == sorted(cohort.split["train"] + cohort.split["validation"])
    for fold, (train, validation) in enumerate(folds):
        assert not set(train.subject) & set(validation.subject)
        assert np.bincount(validation.target).tolist() == [6, 6]
        centre = cohort.sealed.part(cohort.development, fold, 4).scaling["aux"]["centre"]
        assert centre[0] == pytest.approx(study.table["iop"][train.row - 2].mean())
    assert len({part.content_key for pair in folds for part in pair}) == 8


@pytest.mark.parametrize(("folds", "message"), [(0, "at least one"), (25, "not 24"), (20, "only one class")])
def test_impossible_folds(study, folds, message):
    with pytest.raises(InputError, match=message):
        study.load().development.parts(0, folds)
