import subprocess
import sys

import pytest

from tests.image_files import encoded, picture, put

SHORT_OF_MEMORY = """
import os, resource, sys
from pathlib import Path
from PIL import Image
from gpufeat.io.decode import decoder_errors, open_image
from gpufeat.io.limits import ImageError
Image.init()
files = [Path(name).read_bytes() for name in sys.argv[1:]]
used = int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")
for megabytes in (3, 8, 12, 16):
    resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20), resource.RLIM_INFINITY))
    for data in files:
        try:
            with decoder_errors(data) as kind:
                open_image(data, kind).decode(0)
        except ImageError as error:
            print(kind, error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_running_out_of_memory_is_not_called_damage(tmp_path):
    large = picture().repeat(32, 0).repeat(32, 1)
    options = {
        "JPEG": {"progressive": True},
        "TIFF": {"compression": "tiff_lzw", "strip_size": 2**30},
        "WebP": {"method": 0},
    }
    files = [put(tmp_path / kind, encoded(large, kind, **options[kind])) for kind in options]
    printed = subprocess.check_output([sys.executable, "-c", SHORT_OF_MEMORY, *files], text=True)
    assert {line.split()[0] for line in printed.splitlines()} == set(options)
    assert all("not enough memory" in line for line in printed.splitlines())
