"""What a rerun does with good rows that it cannot make again as they are."""

import sys

import pytest

from gpufeat.errors import GpufeatError
from gpufeat.io.formats.patients import patient_hash
from gpufeat.io.limits import ImageError
from gpufeat.io.pseudonyms import VARIABLE
from gpufeat.io.sources import Source
from gpufeat.io.tables import read_table
from gpufeat.run.rows import Item
from gpufeat.run.runner import Job
from gpufeat.run.threads import ThreadRunner
from gpufeat.settings import VALUES_VERSION
from tests.extraction.test_checkpoints import SETTINGS, assert_as_undisturbed, extract, interrupt
from tests.extraction.test_releases import set_values_version
from tests.image_files import dicom, fill, picture, put


@pytest.fixture
def folder(tmp_path):
    fill(tmp_path / "in", 4)
    put(tmp_path / "in/scan.dcm", dicom(picture(), PatientID="1234567"))
    return tmp_path / "in"


def test_an_upgrade_without_a_decoder_keeps_the_table_and_its_work(folder, monkeypatch):
    extract(folder)
    set_values_version(table := folder.parent / "t.parquet", VALUES_VERSION - 1)
    before = table.read_bytes()
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pydicom", None)
        for _ in range(2):
            with pytest.raises(GpufeatError, match=r"scan\.dcm: DICOM needs pydicom.*overwrite"):
                extract(folder)
    assert table.read_bytes() == before
    assert extract(folder).computed == 1
    assert_as_undisturbed(folder)


def test_a_touched_file_that_cannot_be_read_keeps_its_row(folder, monkeypatch):
    def unreadable(_):
        raise ImageError("cannot be read: Permission denied")

    extract(folder)
    put(folder / "0001.png", picture(1))
    monkeypatch.setattr(Source, "read", unreadable)
    with pytest.raises(GpufeatError, match=r"0001\.png: cannot be read"):
        extract(folder)
    assert set(read_table(folder.parent / "t.parquet").status) == {"ok"}
    assert extract(folder, overwrite=True).failed == 1


def test_a_file_that_was_damaged_since_becomes_a_failed_row(folder):
    extract(folder)
    put(folder / "0001.png", b"cut")
    assert extract(folder).failed == 1


@pytest.mark.parametrize("first_cell", ["", "Total"])
def test_a_spreadsheets_empty_rows_and_totals_are_no_rows_to_keep(folder, first_cell):
    extract(folder, "t.csv")
    header, rows = (table := folder.parent / "t.csv").read_text().split("\n", 1)
    table.write_text(f"{header}\n{first_cell}{',' * header.count(',')}\n{rows}")
    put(folder / "new.png", picture(9))
    assert extract(folder, "t.csv").computed == 1
    assert_as_undisturbed(folder, "t.csv")


def test_no_file_holds_a_patients_plain_hash(folder):
    interrupt(folder, after=5, output="t.csv")
    written = (folder.parent / "t.csv.checkpoint").read_bytes()
    extract(folder, "t.csv")
    patient = read_table(folder.parent / "t.csv").patient[4]
    assert patient.encode() in written
    assert patient_hash("1234567").encode() not in written + (folder.parent / "t.csv").read_bytes()


def test_a_worker_needs_no_key(folder, monkeypatch):
    monkeypatch.setenv(VARIABLE, "not a key")
    (block,) = ThreadRunner(Job(SETTINGS, "cpu")).blocks(
        [Item(Source.of_file(folder / "scan.dcm"))]
    )
    assert block.rows[0].patient == patient_hash("1234567")


def test_a_table_never_mixes_two_keys(folder, monkeypatch):
    extract(folder)
    monkeypatch.setenv(VARIABLE, "0f" * 32)
    with pytest.raises(GpufeatError, match=f"another private key.*{VARIABLE}.*overwrite"):
        extract(folder)
    assert extract(folder, overwrite=True).computed == 1
    assert_as_undisturbed(folder)
