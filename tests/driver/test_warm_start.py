import shutil

import pytest

from orchestrator import InputError


def peak(params, run):
    return -abs(params["x"] - 0.37)


def test_the_earlier_winner_is_tried_first_in_a_wider_space(tune):
    earlier = tune(peak, trials=12, out="earlier")
    wider = {"x": {"low": -5, "high": 5}, "new": {"values": [1, 2], "default": 2}}
    later = tune(peak, wider, trials=2, warm_start="earlier")
    assert later.summary["trials"][0]["params"] == earlier.best.params | {"new": 2}
    with pytest.raises(InputError, match="warm start is different"):
        tune(peak, wider, trials=3)


def test_no_subject_changes_sides_as_the_data_grows(tune, project, table):
    before = tune(peak, data=table, trials=2, out="earlier").summary["split"]
    more = "".join(f"\nnew-{number},{number % 2},0,0" for number in range(20))
    project.write("table.csv", (project.path / "table.csv").read_text() + more)
    after = tune(peak, data=table, trials=2, warm_start="earlier", split_seed=5).summary["split"]
    for part in ("train", "validation", "test"):
        assert set(before[part]) < set(after[part])


def test_a_folder_without_a_sweep_is_refused(tune):
    with pytest.raises(InputError, match="nowhere"):
        tune(peak, warm_start="nowhere")


def test_a_warm_sweep_continues_after_the_earlier_one_is_deleted(tune):
    tune(peak, trials=3, out="earlier")
    tune(peak, trials=2, warm_start="earlier")
    shutil.rmtree("earlier")
    assert len(tune(peak, trials=4, warm_start="earlier").trials) == 4
