"""Decode the frames of one DICOM file. Of its header, only what describes the pixels is ever looked at."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from orchestrator.data.readers.layouts import Layout, Unfit, at_depth


def is_dicom(path: Path) -> bool:
    """By its mark, because DICOM files have any ending or none."""
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


@contextmanager
def opened(path: Path, *, pixels: bool = False) -> Iterator[Any]:
    """pydicom's errors quote the bytes that it failed on, which may be a patient's name, so none is passed on."""
    import pydicom

    try:
        yield pydicom.dcmread(path, stop_before_pixels=not pixels)
    except Unfit:
        raise
    except Exception as error:
        raise ValueError(f"{path.name} is damaged or holds no DICOM image: {type(error).__name__}") from None


def frame_count(data: Any) -> int:
    return int(data.get("NumberOfFrames") or 1)


def of_frame(data: Any, frame: int, group: str) -> Any:
    """Where a frame's attributes of that group stand: with the frame, with all frames, or in the file's own header."""
    own, shared = data.get("PerFrameFunctionalGroupsSequence"), data.get("SharedFunctionalGroupsSequence")
    groups = [*([own[frame]] if own else []), *(shared or [])]
    return next((each.get(group)[0] for each in groups if each.get(group)), data)


def dicom_layout(data: Any) -> Layout:
    size = (data.Rows, data.Columns)
    if not data.PhotometricInterpretation.startswith("MONOCHROME"):
        return Layout(3, size, "uint8")
    rescaled = any(
        "ModalityLUTSequence" in each or each.get("RescaleIntercept") or (each.get("RescaleSlope") or 1) != 1
        for each in (_rescaling(data, frame) for frame in range(frame_count(data)))
    )
    if rescaled or data.get("PixelRepresentation", 1) or data.BitsStored > 16:
        return Layout(1, size, "float32")
    return Layout(1, size, "uint8" if data.BitsStored <= 8 else "uint16")


def dicom_frames(path: Path, depth: str) -> np.ndarray:
    """(frames, height, width, channels) at `depth`."""
    from pydicom.pixels import apply_color_lut, get_decoder
    from pydicom.uid import MPEGTransferSyntaxes

    with opened(path, pixels=True) as data:
        layout, syntax = dicom_layout(data), data.file_meta.TransferSyntaxUID
        if syntax.is_compressed and (syntax in MPEGTransferSyntaxes or not get_decoder(syntax).is_available):
            raise Unfit(
                f"it is compressed as {syntax.name}, for which pydicom has no decoder here. "
                "Export it uncompressed, or for JPEG try: pip install python-gdcm"
            )
        pixels = data.pixel_array.reshape(frame_count(data), *layout.size, -1)
        if layout.channels == 1 and "float32" in (layout.depth, depth):
            real = [_in_own_units(data, index, frame) for index, frame in enumerate(pixels)]
            return at_depth(np.stack(real), "float32", depth)
        brightest = 2**data.BitsStored - 1
        if data.PhotometricInterpretation == "PALETTE COLOR":
            pixels = apply_color_lut(pixels[..., 0], data)[..., :3]
            brightest = np.iinfo(pixels.dtype).max
        if data.PhotometricInterpretation == "MONOCHROME1":
            pixels = brightest - pixels
        full_range = np.rint(pixels * np.float32(np.iinfo(layout.depth).max / brightest))
        return at_depth(full_range.astype(layout.depth), layout.depth, depth)


def _rescaling(data: Any, frame: int) -> Any:
    return of_frame(data, frame, "PixelValueTransformationSequence")


def _in_own_units(data: Any, frame: int, pixels: np.ndarray) -> np.ndarray:
    from pydicom.pixels import apply_modality_lut

    rescaling = _rescaling(data, frame)
    values = apply_modality_lut(pixels, rescaling)
    if data.PhotometricInterpretation == "MONOCHROME1":
        # Its lowest value is white. Mirroring the range that can be stored treats all slices of a series alike.
        stored = np.array([0, 2**data.BitsStored - 1]) - data.PixelRepresentation * 2 ** (data.BitsStored - 1)
        values = float(apply_modality_lut(stored, rescaling).sum()) - values
    return values.astype(np.float32)
