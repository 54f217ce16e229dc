import numpy as np
import pytest

from orchestrator.errors import InputError


def test_entries_follow_the_tables_rows_and_keep_their_type(study):
    patches = np.asfortranarray(np.arange(360, dtype=">i2").reshape(60, 2, 3))
    np.savez_compressed(study.folder / "views.npz", t1=patches * 0, t2=patches)
    cohort = study.load(where={"site": "B"}, inputs={"t2": {"array": "views.npz", "key": "t2"}})
    expected = patches[study.table["site"] == "B"].astype(np.int16)
    np.testing.assert_array_equal(study.in_table_order(cohort, lambda part: part.inputs["t2"]), expected, strict=True)


def test_gaps_take_the_training_mean_and_an_empty_entry_is_absent(study):
    values = np.arange(120, dtype=np.float32).reshape(60, 2)
    values[::2, 0] = values[7] = np.nan
    np.save(study.folder / "values.npy", values)
    cohort = study.load(inputs={"x": {"array": "values.npy"}})
    train, _, test = study.parts(cohort)
    expected = np.nan_to_num(values[test.row - 2], nan=np.nanmean(values[train.row - 2, 0]))
    np.testing.assert_allclose(test.inputs["x"], expected, rtol=1e-6)
    assert cohort.left_out == {"no x": 1}


@pytest.mark.parametrize(
    ("arrays", "key", "message"),
    [
        ({"a": np.zeros((59, 2))}, "a", "has 60 rows"),
        ({"a": np.zeros(60), "b": np.zeros(60)}, None, "Name one as `key:`"),
        ({"flair": np.zeros(60)}, "flare", "Did you mean 'flair'"),
        ({"a": np.full(60, {}, object)}, "a", "cannot be read"),
        ({"a": np.full(60, "text")}, "a", "not real numbers"),
        ({"a": np.full(60, np.inf)}, "a", r"table row 2\) holds infinity"),
    ],
)
def test_bad_arrays(study, arrays, key, message):
    np.savez(study.folder / "bad.npz", **arrays)
    with pytest.raises(InputError, match=rf"bad\.npz.*{message}"):
        study.load(inputs={"x": {"array": "bad.npz"} | ({"key": key} if key else {})})
