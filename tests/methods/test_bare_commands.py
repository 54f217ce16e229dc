"""The demos of the methods that have no sweep tests of their own."""

import pytest

pytestmark = pytest.mark.slow

LOCAL = ("--local", "--tracking-uri", "none", "--out", "out", "--trials", 3, "--seeds", 1, "--confirm", 1)


def test_dmm_aae_learns_and_replays(project):
    project.sweep("dmm_aae", *LOCAL)
    best = project.summary()["best"]
    assert best["test"]["r"]["low"] > 0.7
    project.command("cache", "--clear")
    assert project.command("replay", best["trial"], "out").stdout.count("identical to the record") == 2


def test_fusion_learns(project):
    project.sweep("fusion", *LOCAL)
    assert project.summary()["best"]["test"]["auc"]["low"] > 0.65
