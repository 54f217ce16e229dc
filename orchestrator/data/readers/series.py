"""Volumes stored as DICOM: a series of files, or the frames of one. Each slice lies as a viewer shows it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from statistics import median_low

import numpy as np

from orchestrator.data.readers.dicom import dicom_frames, dicom_layout, frame_count, of_frame, opened
from orchestrator.data.readers.layouts import Layout, Unfit
from orchestrator.data.readers.scans import Scan, slice_layout

_AXIAL = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
_SAME_PLACE = 1e-3  # mm
_SAME_DIRECTION = 1e-2


@dataclass(frozen=True, kw_only=True)
class _Slice:
    file: Path
    frame: int
    instance: int
    series: str
    layout: Layout
    orientation: np.ndarray  # the directions of its rows and of its columns
    position: np.ndarray | None
    height: float = 0  # along the normal; equal for slices in one place


def open_series(files: Sequence[Path]) -> Scan:
    """Where every place has as many slices, as with echoes or times, those become channels."""
    slices = [each for file in files for each in _slices_in(file)]
    _check_one_stack(slices)
    own = slice_layout([each.file.name for each in slices], [each.layout for each in slices])
    slices = sorted(_with_heights(slices), key=lambda each: (each.height, each.instance, each.frame))
    places = Counter(each.height for each in slices)
    repeats = len(slices) // len(places) if len(places) > 1 and len(set(places.values())) == 1 else 1
    _check_complete(slices)
    shape = (len(slices) // repeats, *own.size, repeats * own.channels)

    def read(layout: Layout) -> np.ndarray:
        frames = {file: dicom_frames(file, layout.depth) for file in files}
        stack = np.empty((shape[0], *own.size, repeats, own.channels), layout.depth)
        for index, each in enumerate(slices):
            stack[index // repeats, :, :, index % repeats] = frames[each.file][each.frame]
        return stack.reshape(shape)

    return Scan("zyxc", shape, own.depth, read)


def _slices_in(file: Path) -> list[_Slice]:
    slices = []
    with opened(file) as data:
        layout = dicom_layout(data)
        for frame in range(frame_count(data)):
            position = of_frame(data, frame, "PlanePositionSequence").get("ImagePositionPatient")
            orientation = of_frame(data, frame, "PlaneOrientationSequence").get("ImageOrientationPatient")
            slices.append(
                _Slice(
                    file=file,
                    frame=frame,
                    instance=int(data.get("InstanceNumber") or 0),
                    series=str(data.get("SeriesInstanceUID")),
                    layout=layout,
                    orientation=np.array(orientation or _AXIAL, float).reshape(2, 3),
                    position=np.array(position, float).reshape(3) if position else None,
                )
            )
    return slices


def _check_one_stack(slices: Sequence[_Slice]) -> None:
    """Series are named by their files, because a series' description can hold a patient's name."""
    first = slices[0]
    for each in slices:
        if each.series != first.series:
            raise Unfit(
                f"it holds {len({other.series for other in slices})} series: {first.file.name} is of one, and "
                f"{each.file.name} of another. Give each series a folder of its own"
            )
        if np.abs(each.orientation - first.orientation).max() > _SAME_DIRECTION:
            raise Unfit(f"{_pair(first, each)} are not parallel. Keep one stack of slices, without any localiser")


def _with_heights(slices: Sequence[_Slice]) -> Sequence[_Slice]:
    positions = [each.position for each in slices if each.position is not None]
    if len(positions) < len(slices):
        return slices
    heights = np.array(positions) @ np.cross(*slices[0].orientation)
    ordered = np.sort(heights)
    places = ordered[np.diff(ordered, prepend=-np.inf) > _SAME_PLACE]
    heights = places[places.searchsorted(heights, side="right") - 1]
    return [replace(each, height=height) for each, height in zip(slices, heights.tolist(), strict=True)]


def _check_complete(slices: Sequence[_Slice]) -> None:
    """A wide step alone is no hole, because scanners vary the spacing; nor is a jump in the numbers alone."""
    steps = [above.height - below.height for below, above in pairwise(slices)]
    usual = median_low([step for step in steps if step] or [0])
    for (below, above), step in zip(pairwise(slices), steps, strict=True):
        apart = abs(above.instance - below.instance)
        if not step and not apart and below.file != above.file:
            raise Unfit(f"{_pair(below, above)} have one position and instance number. Remove the copy")
        if apart > 1 and (not usual or step > 1.5 * usual):
            raise Unfit(f"slices are missing between {_pair(below, above)}. Export the whole series again")


def _pair(one: _Slice, other: _Slice) -> str:
    if one.file == other.file:
        return f"frames {one.frame + 1} and {other.frame + 1}"
    return f"{one.file.name} and {other.file.name}"
