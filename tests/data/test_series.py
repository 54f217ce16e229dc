import nibabel
import numpy as np
import pytest
from pydicom import Dataset
from pydicom.encaps import encapsulate
from pydicom.uid import MPEG2MPML, CTImageStorage, JPEGLSLossless, RLELossless

from orchestrator.errors import InputError

SCAN = np.arange(120, dtype=np.uint8).reshape(6, 4, 5)  # simulated, as (z, y, x)
NAME = "Simulated^Patient"
AXIAL, SAGITTAL = [1, 0, 0, 0, 1, 0], [0, 1, 0, 0, 0, -1]


def group(**tags):
    data = Dataset()
    data.update(tags)
    return data


def dicom(pixels, interpretation="MONOCHROME2", bits=None, **tags):
    data = group(SOPClassUID=CTImageStorage, PatientName=NAME, SeriesDescription=NAME, SeriesInstanceUID="1.2.3")
    data.set_pixel_data(pixels, interpretation, bits or 8 * pixels.itemsize)
    data.update(tags)
    return data


def at(height, instance, **tags):
    place = {"ImageOrientationPatient": AXIAL, "ImagePositionPatient": [-5, 7, height]}
    return place | {"InstanceNumber": instance} | tags


def save(study, tags, scan=SCAN, folder="series"):
    """Under names without an ending, in an order that is not the slices'."""
    (study.folder / folder).mkdir()
    for index, (own, pixels) in enumerate(zip(tags, scan, strict=False)):
        dicom(pixels, **own).save_as(study.folder / folder / f"IM{index * 5 % 7}", enforce_file_format=True)


@pytest.mark.parametrize(
    "tags",
    [
        [at(2.5 * index - 10, 6 - index) for index in range(6)],
        [at(height, index) for index, height in enumerate([0, 1, 2, 3, 8, 13])],
        [at(index, 10 * index) for index in range(6)],
        [at(0, 6 - x, ImageOrientationPatient=SAGITTAL, ImagePositionPatient=[-x, 0, 0]) for x in range(6)],
        [at(-index * 1e-5, 8 + index) for index in range(6)],
        [{"InstanceNumber": 8 + index} for index in range(6)],
    ],
    ids=["against the numbers", "uneven", "numbered in tens", "sagittal", "one position", "no position"],
)
def test_slices_follow_the_normal_and_then_their_numbers(study, tags):
    save(study, tags)
    for stray in ("DICOMDIR", "069.xml", "._IM0"):
        (study.folder / "series" / stray).write_text("stray")
    np.testing.assert_array_equal(study.volumes(["series"])[0], SCAN[None], strict=True)


def test_each_slice_is_rescaled_by_its_own_slope_and_intercept(study):
    tags = [at(index, index, bits=12, RescaleSlope=1 + index / 2, RescaleIntercept=-index) for index in range(6)]
    save(study, tags, SCAN.astype(np.uint16))
    index = np.arange(6, dtype=np.float32)[:, None, None]
    np.testing.assert_array_equal(study.volumes(["series"])[0, 0], SCAN * (1 + index / 2) - index, strict=True)


def test_inverted_slices_share_one_scale(study):
    save(study, [at(index, index, interpretation="MONOCHROME1") for index in range(6)], SCAN.astype(np.int16))
    np.testing.assert_array_equal(study.volumes(["series"])[0, 0], -1.0 - SCAN)


def test_echoes_become_channels(study):
    save(study, [at(index % 3, index) for index in range(6)])
    np.testing.assert_array_equal(study.volumes(["series"])[0], SCAN.reshape(2, 3, 4, 5))


def test_frames_keep_their_order_unless_they_have_positions(study):
    plain = dicom(SCAN)
    plain.compress(RLELossless)
    plain.save_as(study.folder / "plain", enforce_file_format=True)
    order = [3, 0, 5, 1, 4, 2]
    frames = [group(PlanePositionSequence=[group(ImagePositionPatient=[-x, 0, 0])]) for x in order]
    shared = group(
        PlaneOrientationSequence=[group(ImageOrientationPatient=SAGITTAL)],
        PixelValueTransformationSequence=[group(RescaleSlope=2, RescaleIntercept=-1024)],
    )
    enhanced = dicom(SCAN[order], PerFrameFunctionalGroupsSequence=frames, SharedFunctionalGroupsSequence=[shared])
    enhanced.save_as(study.folder / "enhanced.dcm", enforce_file_format=True)
    np.testing.assert_array_equal(study.volumes(["plain", "enhanced.dcm"])[:2, 0], [SCAN, 2.0 * SCAN - 1024])


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (at(3, 3, SeriesInstanceUID="1.2.4"), "it holds 2 series: IM0 is of one, and IM1 of another"),
        (at(3, 3, ImageOrientationPatient=SAGITTAL), "IM0 and IM1 are not parallel"),
        (at(4, 4), "slices are missing between IM3 and IM1"),
        (at(2, 2), "IM1 and IM3 have one position and instance number"),
        (at(3, 3, Rows=2), "IM1 is 2 × 5, but IM0 is 4 × 5"),
        (at(3, 3, PixelData=b"\0\0"), "IM1 is damaged"),
    ],
)
def test_a_bad_series_is_refused_by_its_files_names(study, last, message):
    save(study, [at(0, 0), at(1, 1), at(2, 2), last])
    with pytest.raises(InputError, match=f"row \\d+, column 'file'.*series: .*{message}") as refusal:
        study.volumes(["series"])
    assert "Simulated" not in str(refusal.value)


def test_a_missing_decoder_is_named(study, monkeypatch):
    monkeypatch.setattr("pydicom.pixels.decoders.base.Decoder.is_available", False)
    for syntax, message in ((JPEGLSLossless, "JPEG-LS.*pip install"), (MPEG2MPML, "MPEG2")):
        data = dicom(SCAN, PixelData=encapsulate([b"\0\0"] * 6))
        data.file_meta.TransferSyntaxUID = syntax
        data.save_as(study.folder / "a.dcm", enforce_file_format=True)
        with pytest.raises(InputError, match=f"a.dcm: it is compressed as {message}"):
            study.volumes(["a.dcm"])


def test_series_beside_nifti_files_are_refused(study):
    save(study, [at(index, index) for index in range(6)])
    nibabel.save(nibabel.Nifti1Image(SCAN.T, np.eye(4)), study.folder / "a.nii")
    with pytest.raises(InputError, match=r"row 3.*it is DICOM, but other rows are NIfTI"):
        study.volumes(["a.nii", "series"])


def test_a_patients_name_reaches_neither_the_cache_nor_a_message(study, caplog, recwarn):
    save(study, [at(index, index) for index in range(6)])
    study.volumes(["series"])
    assert not any(b"Simulated" in file.read_bytes() for file in (study.folder / "cache").iterdir())
    # A header that has slipped, so that the name stands where the number of rows should.
    file = study.folder / "series" / "IM0"
    file.write_bytes(file.read_bytes().replace(b"(\0\x10\0US\2\0\4\0", b"(\0\x10\0US\x11\0" + NAME.encode()))
    with pytest.raises(InputError, match="IM0 is damaged") as refusal:
        study.volumes(["series"])
    assert "Simulated" not in f"{refusal.value}{caplog.text}{[str(each.message) for each in recwarn]}"
