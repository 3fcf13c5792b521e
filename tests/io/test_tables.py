import csv

import numpy as np
import pandas as pd
import pytest

from gpufeat.errors import GpufeatError
from gpufeat.io.tables import read_parts, read_table, write_table
from gpufeat.run.runner import Job
from gpufeat.settings import Settings

IDS = ["007", "NA", "=1+1", "'=a", "-x", "@b", "+c", 'é, "痣"', "1e5", "two\nlines"]


@pytest.fixture
def frame():
    values = np.random.default_rng(0).normal(size=len(IDS)) * 1e-7
    values[1] = np.nan
    frame = pd.DataFrame(
        {
            "id": IDS,
            "error": [None] * 9 + ["cut"],
            "width": 600,
            "qc_hair": 0.0,
            "ks_mean": values,
            "shape_area": 3.0,
            "lesion_id": "a",
        }
    )
    frame.attrs["gpufeat"] = Job(Settings.of()).description.to_dict()
    return frame


@pytest.mark.parametrize("name", ["t.parquet", "t.csv", "new/T.CSV"])
def test_round_trip_is_exact(frame, tmp_path, name):
    write_table(frame, tmp_path / name)
    back = read_table(tmp_path / name)
    pd.testing.assert_frame_equal(back.fillna(np.nan), frame.fillna(np.nan), check_exact=True)
    assert back.attrs == frame.attrs


def test_plain_pandas_keeps_the_description(frame, tmp_path):
    write_table(frame, tmp_path / "t.parquet")
    pd.read_parquet(tmp_path / "t.parquet").head(3).to_parquet(tmp_path / "part.parquet")
    assert read_table(tmp_path / "part.parquet").attrs == frame.attrs


def test_no_text_is_a_formula(frame, tmp_path):
    write_table(frame, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        ids = [row["id"] for row in csv.DictReader(file)]
    assert ids[:7] == ["007", "NA", "'=1+1", "''=a", "'-x", "'@b", "'+c"]


def test_csv_saved_with_semicolons_and_decimal_commas(tmp_path):
    (tmp_path / "t.csv").write_text("\ufeffid;ks_mean\r\n007;1,5\r\n;\r\n", encoding="utf-8")
    assert read_table(tmp_path / "t.csv").to_dict("list") == {"id": ["007"], "ks_mean": [1.5]}


@pytest.mark.parametrize("name", ["t.parquet", "t.csv"])
def test_newer_format_is_refused(frame, tmp_path, name):
    frame.attrs["gpufeat"]["format"] = 99
    write_table(frame, tmp_path / name)
    with pytest.raises(GpufeatError, match="Upgrade"):
        read_table(tmp_path / name)


def test_bad_files_are_explained(frame, tmp_path):
    (tmp_path / "t.parquet").write_text("words")
    with pytest.raises(GpufeatError, match="cannot be read as a table"):
        read_table(tmp_path / "t.parquet")
    with pytest.raises(GpufeatError, match=r"\.parquet or \.csv"):
        write_table(frame, tmp_path / "t.xlsx")


def test_a_csv_that_r_saved_again_has_the_same_values(frame, tmp_path):
    write_table(frame, tmp_path / "t.csv")
    cells = pd.read_csv(tmp_path / "t.csv", dtype=str, keep_default_na=False)
    cells.replace("", "NA").to_csv(tmp_path / "t.csv", index=False)
    back = read_table(tmp_path / "t.csv")
    pd.testing.assert_frame_equal(back.fillna(np.nan), frame.fillna(np.nan), check_exact=True)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("id,ks_d12\né,1.5\n", "cp1252"),
        ("id\tks_d12\r\né\t1.5\r\n", "utf-16"),
        ("Our study, 2nd part\n\nid;ks_d12\né;1,5\n;\n", "utf-8"),
        ("sep=|\nID | ks_d12\né|1.5\n", "utf-8"),
        (",id,ks_d12,\n0,é,1.5,\n", "utf-8"),
    ],
)
def test_a_csv_as_spreadsheets_save_it(tmp_path, text, encoding):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert read_table(tmp_path / "t.csv").to_dict("list") == {"id": ["é"], "ks_d12": [1.5]}


def test_a_changed_byte_in_parquet_is_noticed(frame, tmp_path):
    write_table(frame.assign(x=np.pi), path := tmp_path / "t.parquet")
    path.write_bytes(path.read_bytes().replace(np.float64(np.pi).tobytes(), bytes(8), 1))
    assert pd.read_parquet(path)["x"][0] == 0
    for read in (lambda: read_table(path), lambda: list(read_parts(path, ["x"]))):
        with pytest.raises(GpufeatError, match=r"is damaged.*checksum"):
            read()


def test_parquet_without_checksums_opens(frame, tmp_path):
    frame.to_parquet(path := tmp_path / "t.parquet")
    assert read_table(path)["id"].tolist() == IDS


def test_stray_spaces_capitals_and_totals_change_no_row(frame, tmp_path):
    write_table(frame, tmp_path / "t.csv")
    text = "id, Status, patient, width\na, OK , , 600.0\n   \nb, failed, , \nTotal,,,600\n"
    (tmp_path / "t.csv").write_text(text)
    table = read_table(tmp_path / "t.csv")
    assert list(table["status"]) == ["ok", "failed"]
    assert table["patient"].isna().all()
    for wrong, message in (("fine,,600", "'fine'"), ("ok,,1.024", "1.024")):
        (tmp_path / "t.csv").write_text(f"{text}c,{wrong}\n")
        with pytest.raises(GpufeatError, match=message):
            read_table(tmp_path / "t.csv")
