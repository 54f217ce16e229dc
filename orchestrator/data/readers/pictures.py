"""Decode one image file, upright and at its own depth."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps

_DEEP_MODES = {"I;16": "uint16", "I;16L": "uint16", "I;16B": "uint16", "I": "float32", "F": "float32"}
_GREY_MODES = {"1", "L", "LA", *_DEEP_MODES}


@dataclass(frozen=True)
class Layout:
    channels: int
    height: int
    width: int
    depth: str  # uint8 and uint16 span their whole range; float32 is in the file's own units


def layout_of(path: Path) -> Layout:
    """From the file's header, without its pixels."""
    if _is_dicom(path):
        import pydicom

        return _dicom_layout(pydicom.dcmread(path, stop_before_pixels=True))
    with Image.open(path) as image:
        width, height = image.size
        # Pillow turns TIFF upright by itself.
        if image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
            width, height = height, width
        return Layout(1 if image.mode in _GREY_MODES else 3, height, width, _DEEP_MODES.get(image.mode, "uint8"))


def decode(path: Path, layout: Layout) -> np.ndarray:
    """(channels, height, width) in `layout`, cropped about the centre where its proportions differ."""
    image, depth = _dicom(path) if _is_dicom(path) else _ordinary(path, max(layout.height, layout.width))
    if image.mode == "RGB" and layout.channels == 1:
        image = image.convert("L")
    if image.size != (layout.width, layout.height):
        image = ImageOps.fit(image, (layout.width, layout.height), Image.Resampling.BILINEAR)
    pixels = _at_depth(np.atleast_3d(np.asarray(image)), depth, layout.depth).transpose(2, 0, 1)
    return np.broadcast_to(pixels, (layout.channels, layout.height, layout.width))


def _at_depth(pixels: np.ndarray, own: str, wanted: str) -> np.ndarray:
    if own == "float32" and wanted != own:
        raise ValueError(f"it holds signed or real values, but the training and validation images are {wanted}")
    if own == "float32" and not np.isfinite(pixels).all():
        raise ValueError("it holds NaN or infinity")
    if wanted != "float32" and pixels.dtype != wanted:
        pixels = np.rint(pixels * (np.iinfo(wanted).max / np.iinfo(own).max))
    return pixels.astype(wanted, copy=False)


def _ordinary(path: Path, longest: int) -> tuple[Image.Image, str]:
    # Given a path, Pillow maps an uncompressed TIFF into memory, and then garbles one that is rotated.
    with path.open("rb") as stream, Image.open(stream) as file:
        if file.format == "TIFF" and getattr(file, "n_frames", 1) > 1:
            raise ValueError("it holds several pages")
        file.draft(None, (2 * longest, 2 * longest))  # a large JPEG decodes much faster at a fraction of its size
        image = ImageOps.exif_transpose(file)
    if image.mode in _DEEP_MODES:
        return Image.fromarray(np.asarray(image).astype(np.float32)), _DEEP_MODES[image.mode]
    mode = "L" if image.mode in _GREY_MODES else "RGB"
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return image.convert(mode), "uint8"


def _is_dicom(path: Path) -> bool:
    """By its mark, because DICOM files have any ending or none."""
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def _dicom_layout(data: Any) -> Layout:
    if not data.PhotometricInterpretation.startswith("MONOCHROME"):
        return Layout(3, data.Rows, data.Columns, "uint8")
    rescaled = "ModalityLUTSequence" in data or data.get("RescaleIntercept") or (data.get("RescaleSlope") or 1) != 1
    if rescaled or data.get("PixelRepresentation", 1) or data.BitsStored > 16:
        return Layout(1, data.Rows, data.Columns, "float32")
    return Layout(1, data.Rows, data.Columns, "uint8" if data.BitsStored <= 8 else "uint16")


def _dicom(path: Path) -> tuple[Image.Image, str]:
    import pydicom
    from pydicom.pixels import apply_color_lut, apply_modality_lut

    data = pydicom.dcmread(path)
    if int(data.get("NumberOfFrames") or 1) > 1:
        raise ValueError("it holds several frames")
    layout, pixels = _dicom_layout(data), data.pixel_array
    if layout.depth == "float32":
        pixels = apply_modality_lut(pixels, data).astype(np.float32)
        ends = float(pixels.min() + pixels.max())
    else:
        brightest = 2**data.BitsStored - 1
        if data.PhotometricInterpretation == "PALETTE COLOR":
            pixels = apply_color_lut(pixels, data)[..., :3]
            brightest = np.iinfo(pixels.dtype).max
        ends = np.iinfo(layout.depth).max
        pixels = np.rint(pixels * (ends / brightest))
    if data.PhotometricInterpretation == "MONOCHROME1":  # its lowest value is white
        pixels = ends - pixels
    return Image.fromarray(pixels.astype(np.uint8 if layout.depth == "uint8" else np.float32)), layout.depth
