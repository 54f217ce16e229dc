"""The rows of the paper's results tables."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

Kind = Literal["image", "volume"]
# What a backbone is fed: `early` is the volume with the image at every depth, `slices` its depth as channels.
Feed = Literal["image", "volume", "early", "slices"]

SINGLE = "single_"  # followed by an input's name, the variant that reads that input alone


@dataclass(frozen=True, kw_only=True)
class Variant:
    feeds: tuple[Feed, ...]  # one backbone each
    third_branch: bool = False
    finetuned: bool = False  # starts from a trained model
    ensemble: bool = False  # averages with a second model, on `second_backbone`
    backbone: str = "resnet50"  # where the parameter is left unset

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(kind for kind, feeds in _READ_BY.items() if feeds.intersection(self.feeds))


_READ_BY: dict[Kind, set[Feed]] = {"image": {"image", "early"}, "volume": {"volume", "early", "slices"}}
_HIERARCHICAL = Variant(feeds=("image", "volume"), third_branch=True)

VARIANTS = {
    "single_2d": Variant(feeds=("image",)),
    "single_3d": Variant(feeds=("volume",)),
    "early": Variant(feeds=("early",)),
    "intermediate": Variant(feeds=("image", "volume")),
    "hierarchical": _HIERARCHICAL,
    "hierarchical_finetuned": replace(_HIERARCHICAL, finetuned=True),
    "hierarchical_ensemble": replace(_HIERARCHICAL, finetuned=True, ensemble=True),
    "challenge_baseline": Variant(feeds=("image", "slices"), backbone="resnet34"),
}


def variant_names(inputs: Iterable[str]) -> list[str]:
    """Every variant, for a data file with these inputs."""
    return list(dict.fromkeys([*VARIANTS, *(SINGLE + name for name in inputs)]))
