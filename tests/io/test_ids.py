import pytest

from gpufeat.io.ids import canonical_id, file_id


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ISIC_0000017", "isic_0000017"),
        (" ISIC_0000017_downsampled.JPG ", "isic_0000017"),
        ("C:\\data\\IMD003.bmp", "imd003"),
        ("visit.2", "visit.2"),
        ("007", "007"),
        ("Le\u0301sion", "l\u00e9sion"),
        ("'=1+1", "=1+1"),
        ("'t Hart", "'t hart"),
    ],
)
def test_canonical_id(name, expected):
    assert canonical_id(name) == expected
    assert canonical_id(expected) == expected


def test_file_id_is_the_stem():
    assert file_id("/a/b.zip/c/Left arm.2.JPG") == "Left arm.2"
    assert file_id("/a/1.2.840.17") == "1.2.840.17"
    assert file_id("/a.b/IM0001") == "IM0001"
