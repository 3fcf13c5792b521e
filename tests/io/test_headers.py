"""The compiled header readers agree with the libraries, or leave the file to them."""

import io
import warnings

import numba
import numpy as np
import pytest
from PIL import Image, ImageOps

from gpufeat.io.decode import open_image
from gpufeat.io.formats.jpeg import Jpeg
from gpufeat.io.formats.patients import patient_hash
from gpufeat.io.headers import dicom as dicom_reader
from gpufeat.io.headers import fields
from gpufeat.io.headers import jpeg as jpeg_reader
from tests.image_files import dicom, picture
from tests.jpeg_files import _damage, any_jpeg, damaged, jpeg

pydicom = pytest.importorskip("pydicom")


@pytest.fixture(scope="module")
def read():
    """Gives an ordinary file's header. It raises IndexError on a read outside the file."""
    with pytest.MonkeyPatch.context() as patch:
        checked = {}
        for module in (fields, dicom_reader, jpeg_reader):
            for name, value in list(vars(module).items()):
                if function := getattr(value, "py_func", None):
                    again = numba.njit(boundscheck=True, error_model="numpy")(function)
                    patch.setattr(module, name, checked.setdefault(function, again))

        def header_of(data):
            headers = np.zeros(1, jpeg_reader.HEADER).view(np.recarray)
            headers.stop = len(data)
            jpeg_reader.read_headers(np.frombuffer(data, np.uint8), np.asarray(headers), False)
            return headers[0] if headers.blocks[0] else None

        yield header_of


def any_dicom(rng):
    """With sequences and items of stated or undefined length, and a patient or none."""

    def sequence(levels):
        items = [pydicom.Dataset() for _ in range(rng.integers(3))]
        for item in items:
            item.PatientID, item.is_undefined_length_sequence_item = "inner", rng.random() < 0.5
            if levels:
                item.add(sequence(levels - 1))
        element = pydicom.DataElement("AcquisitionContextSequence", "SQ", items)
        element.is_undefined_length = rng.random() < 0.7
        return element

    pixels = picture(shape=(20, 24))
    dataset = pydicom.dcmread(io.BytesIO(dicom(pixels, jpeg=jpeg(pixels, orientation=6))))
    dataset.add(sequence(2))
    if rng.random() < 0.8:
        dataset.PatientID = str(rng.choice(["", "IP_1", '"ISIC_07"', " Anonymous", "a b "]))
    if rng.random() < 0.5:
        dataset.SpecificCharacterSet = str(rng.choice(["ISO_IR 100", "ISO_IR 192"]))
    dataset.save_as(file := io.BytesIO())
    return file.getvalue()


def assert_as_the_host(data, header, kind):
    with warnings.catch_warnings(action="ignore"):
        opened = open_image(data, kind)
    shape = (header.height, header.width)[:: -1 if header.orientation >= 5 else 1]
    assert (shape, header.orientation) == (opened.shape, opened.orientation)
    assert bytes(opened.plain) == data[header.start : header.stop]
    assert opened.patient == patient_hash(data[slice(*header.patient)].decode())


def test_a_jpeg_has_the_frame_and_tables_that_pillow_finds(read):
    for seed in range(200):
        header = read(data := any_jpeg(np.random.default_rng(seed)))
        image = Image.open(io.BytesIO(data))
        assert (header.width, header.height, header.components) == (*image.size, image.layers)
        assert header.orientation == image.getexif().get(ImageOps.ExifTags.Base.Orientation, 1)
        assert image.layers == 1 or (header.wide, header.tall) == image.layer[0][1:3]
        for steps, (*_, table) in zip(header.steps, image.layer, strict=False):
            assert sorted(steps) == sorted(image.quantization[table])


def test_a_dicom_has_the_frame_and_patient_that_pydicom_finds(read):
    for seed in range(100):
        header = read(data := any_dicom(np.random.default_rng(seed)))
        dataset = pydicom.dcmread(io.BytesIO(data))
        assert data[header.start : header.stop] == pydicom.encaps.get_frame(dataset.PixelData, 0)
        patient = data[slice(*header.patient)].decode()
        assert (patient.rstrip(), header.orientation) == (dataset.get("PatientID", "").rstrip(), 1)


def test_a_damaged_jpeg_is_refused_or_read_as_the_host_reads_it(read):
    accepted = 0
    for seed in range(3000):
        if header := read(data := damaged(np.random.default_rng([2, seed]), 20)):
            accepted += 1
            assert data[slice(*header.profile)] == Jpeg(data).profile
            if not header.profile.any():
                assert_as_the_host(data, header, "JPEG")
    assert 500 < accepted < 2500


def test_a_damaged_dicom_is_refused_or_read_as_pydicom_reads_it(read):
    rng, accepted = np.random.default_rng(0), 0
    for whole in (any_dicom(rng) for _ in range(20)):
        for _ in range(300):
            data, at = bytearray(whole), int(rng.integers(128, whole.index(b"\xff\xdb")))
            if rng.random() < 0.7:
                data[at] = rng.choice([0, 0xFF, data[at] ^ 1 << rng.integers(8), rng.integers(256)])
            else:
                _damage(data, at, rng)
            if header := read(data := bytes(data)):
                accepted += 1
                assert_as_the_host(data, header, "DICOM")
    assert 1000 < accepted < 5000


def test_a_header_that_is_cut_anywhere_is_refused(read):
    for data in (jpeg(picture(), orientation=6), any_dicom(np.random.default_rng(1))):
        assert not any(read(data[:size]) for size in range(read(data).scan + 1))
