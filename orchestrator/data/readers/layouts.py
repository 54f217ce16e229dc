"""The shape and type to which images and volumes are brought."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

DEPTHS = ("uint8", "uint16", "float32")

Size = tuple[int, ...]


class Unfit(ValueError):
    """A file that is sound but cannot be used. The message gives the cause and the cure; the caller names the row."""


@dataclass(frozen=True)
class Layout:
    channels: int
    size: Size  # (height, width) or (z, y, x)
    depth: str  # uint8 and uint16 span their whole range; float32 is in the file's own units

    @property
    def shape(self) -> Size:
        return (self.channels, *self.size)


def deepest(depths: Iterable[str]) -> str:
    return max(depths, key=DEPTHS.index)


def shown(size: Size) -> str:
    return " × ".join(map(str, size))


def at_depth(values: np.ndarray, own: str, wanted: str) -> np.ndarray:
    """`values`, which are on the scale of the depth `own`, as `wanted`."""
    if own == "float32" and wanted != own:
        raise Unfit(
            f"it holds signed or real values, but the training and validation rows are {wanted}. Save them all alike"
        )
    if own == "float32" and not np.isfinite(values).all():
        raise Unfit("it holds NaN or infinity. Replace those values, for instance with the background's")
    if wanted != "float32" and values.dtype != wanted:
        values = np.rint(values * np.float32(np.iinfo(wanted).max / np.iinfo(own).max))
    return values.astype(wanted, copy=False)
