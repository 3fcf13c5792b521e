"""The list of faults. `python -m bench.gpu faults --emulate` runs them all, which takes minutes."""

import pytest

from bench.gpu import faults
from bench.gpu.fault_list import EDITS
from gpufeat.backends.cuda.sources import source_of


def test_every_kernel_file_has_a_fault():
    assert faults.files_without_a_fault() == set()


@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: edit.name)
def test_each_edit_still_fits_its_file(edit):
    sources = faults.edited_sources(edit)
    assert sources
    assert all(text != source_of(file) for file, text in sources.items())
