import numpy as np
import pandas as pd
import pytest

from orchestrator.data import Needs, load_cohort


@pytest.mark.parametrize(
    ("file", "rows", "shapes"),
    [
        ("budapest_vf/data.yaml", 2267, {"field": (38,)}),
        ("grape/data.yaml", 487, {"image": (3, 224, 224), "aux": (7,), "age": (1,)}),
        ("ms_patches/data.yaml", 762, dict.fromkeys(["flair", "t1", "t1post", "t2"], (32, 32))),
        ("openneuro_age/data.yaml", 518, {"thickness": (148,), "volumes": (37,)}),
        ("openneuro_age/data_missing.yaml", 259, {"thickness": (148,), "volumes": (37,)}),
        ("uwhvf/data.yaml", 2985, {"field": (52,)}),
    ],
)
def test_real_sets_load(reference, study, file, rows, shapes):
    parts = study.parts(load_cohort(reference / "data" / file, Needs(), cache=study.folder, split_seed=0))
    assert sum(map(len, parts)) == rows
    assert sum(len(set(part.subject)) for part in parts) == len(set().union(*(part.subject for part in parts)))
    assert {name: values.shape[1:] for name, values in parts[2].inputs.items()} == shapes
    assert all(np.isfinite(values).all() for values in parts[2].inputs.values())


def test_nodules_align_with_their_slices(reference, study):
    cohort = load_cohort(reference / "data/lidc_nodules/data.yaml", Needs(), cache=study.folder, split_seed=0)
    train = study.parts(cohort)[0]
    assert (sum(cohort.rows.values()), train.inputs["volume"].shape[1:]) == (994, (1, 16, 32, 32))
    image = train.inputs["image"].reshape(-1, 32, 2, 32, 2).mean(axis=(2, 4))
    middle = train.inputs["volume"][:, 0, 7:9].mean(axis=1)
    ways = [np.rot90(each, turns, (1, 2)) for each in (middle, middle.mT) for turns in range(4)]
    straight, *others = (np.abs(each - image).mean() for each in ways)
    assert straight < min(others) / 3


def test_plink_and_vcf_agree(reference, study):
    folder = reference / "data" / "genotypes_1000g"
    subjects = (folder / "LCT.fam").read_text().split()[1::6]
    study.table = pd.DataFrame({"subject": subjects, "label": np.arange(len(subjects)) % 2})
    files = {"plink": "LCT.bed", "vcf": "LCT.vcf.gz"}
    cohort = study.load(inputs={name: {"genotypes": str(folder / file)} for name, file in files.items()})
    assert sum(cohort.rows.values()) == 503
    for part in study.parts(cohort):
        assert part.columns["plink"] == part.columns["vcf"]
        assert part.inputs["vcf"].shape[1] == 607
        np.testing.assert_array_equal(part.inputs["plink"], part.inputs["vcf"])
