"""The topic on matching runs, on data whose answer is known."""

import pandas as pd
import pytest

import gpufeat
from gpufeat.synthetic.archive import write_archive


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """Ten images, of which the last three copy those numbered 3, 2 and 1."""
    return sorted(write_archive(tmp_path_factory.mktemp("drawn"), 10)[0].iterdir())


def test_repeated_lesions(bench, drawn, tmp_path):
    files = [tmp_path / name for name in ("t.parquet", "metadata.csv", "duplicates.csv")]
    ids = gpufeat.extract(drawn, features="shape", output=files[0])["id"]
    lesions = pd.DataFrame({"image_id": ids, "lesion_id": list("abcdefgdcz")})
    lesions.to_csv(files[1])
    pd.DataFrame({"from_img": [ids[1]], "to_img": [ids[9]]}).to_csv(files[2])
    rows = bench("matching", "lesions", *files)
    assert rows["Fingerprint"] == ["100.0% of 2", "100.0%", "1", "1 of 1"]


def test_copies_join_their_original(bench, drawn, tmp_path):
    (tmp_path / "paths.txt").write_text(f"{drawn[0]}\n")
    rows = bench("matching", "copies", tmp_path / "paths.txt")
    assert rows["mirrored"] == rows["saved again"] == ["100.0%", "0"]
