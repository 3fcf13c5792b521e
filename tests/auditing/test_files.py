"""The audit's files: its pictures and outlines and its folder."""

import base64
import json
import re
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

import gpufeat
from gpufeat import GpufeatError
from gpufeat.auditing import pictures as audit_pictures
from gpufeat.auditing.pictures import PER_FILE, Shown
from gpufeat.io.tables import read_table, write_table
from gpufeat.synthetic import draw_lesion
from gpufeat.synthetic.archive import write_archive
from tests.auditing.test_findings import archive
from tests.cli.test_tools import run
from tests.container_files import jpegs, pack
from tests.image_files import decoded, encoded, fill, picture, put, spot

SHAPE = {"features": "shape"}
HOSTILE = "=1+1 <img src=x onerror=document.body.remove()><!--<script> {{ 7*7 }} `é'"


def page_data(folder):
    text = (folder / "audit.html").read_text("utf-8")
    return json.loads(re.search(r'id="data">(.*?)</script>', text)[1])


def pictures(folder):
    """Each row's state, pixels and filled outline."""
    data, found = page_data(folder), []
    for state, number in zip(data["shown"], data["picture"], strict=True):
        pixels = mask = None
        if number >= 0:
            script = (folder / "audit_pictures" / f"{number // PER_FILE}.js").read_text()
            jpeg, path = json.loads(script[script.index("[") : -1])[number % PER_FILE]
            pixels = decoded(base64.b64decode(jpeg))
            rings = [np.int32(ring.split()).reshape(-1, 2) for ring in re.findall("M(.*?)Z", path)]
            if rings:
                filled = cv2.fillPoly(np.zeros((1000, 1000), np.uint8), rings, 1)
                mask = cv2.resize(filled, pixels.shape[1::-1]) > 0
        found.append((Shown(state), pixels, mask))
    return found


def dice(one, other):
    return 2 * (one & other).sum() / (one.sum() + other.sum())


def test_pictures_come_from_files_zips_and_dicom_while_they_are_the_described_ones(tmp_path):
    images = tmp_path / "images"
    _, changed, gone, _ = fill(images, 4)
    put(images / "5.dcm", encoded(picture(5), "DICOM"))
    with zipfile.ZipFile(images / "6.zip", "w") as packed:
        packed.writestr("6.png", encoded(picture(6, (96, 128))))
    put(images / "7.jpg", b"no image")
    table = gpufeat.extract(images, **SHAPE)
    put(changed, picture(9))
    gone.unlink()
    table.loc[3, "qc_lesion"] += 1 / (48 * 64)  # as if another release had measured it
    found = gpufeat.audit(table, output=tmp_path / "out")
    drawn = pictures(tmp_path / "out")
    good, lost = Shown.AS_MEASURED, Shown.FILE_GONE
    states = [good, lost, lost, Shown.OTHER_OUTLINE, good, good, Shown.NOT_CHOSEN]
    assert [state for state, *_ in drawn] == states
    for _, pixels, mask in (drawn[0], drawn[4], drawn[5]):
        assert abs(pixels.astype(int) - picture(0, mask.shape)).mean() < 10
        assert dice(mask, spot(mask.shape)) > 0.9
    assert re.findall(r"(\d+) image", " ".join(found.gaps[1:])) == ["2", "1"]


def test_given_masks_are_drawn_and_a_changed_one_is_not_passed_off(tmp_path):
    box = np.zeros((48, 64), np.uint8)
    box[8:30, 10:36] = 255
    for path in fill(tmp_path / "images", 3):
        put(tmp_path / "masks" / path.name, box)
    table, out = tmp_path / "t.parquet", tmp_path / "out"
    run(
        "extract",
        tmp_path / "images",
        "-o",
        table,
        "--masks",
        tmp_path / "masks",
        "--features=shape",
    )
    put(tmp_path / "masks" / "0001.png", np.roll(box, 12, axis=1))
    (tmp_path / "masks" / "0002.png").unlink()
    states = [Shown.AS_MEASURED, Shown.OTHER_OUTLINE, Shown.MASK_GONE]
    run("audit", table, "-o", out)
    assert [state for state, *_ in pictures(out)] == states
    assert dice(pictures(out)[0][2], cv2.resize(box, (240, 180)) > 127) > 0.93

    moved = (tmp_path / "masks").rename(tmp_path / "moved")
    assert "no outline for 3 images" in run("audit", table, "-o", out, "--overwrite")
    run("audit", table, "-o", out, "--overwrite", "--masks", moved)
    assert [state for state, *_ in pictures(out)] == states


def test_only_the_rows_with_a_given_mask_look_for_one(tmp_path):
    box = np.zeros((48, 64), np.uint8)
    box[8:30, 10:36] = 255
    images, masks, table = tmp_path / "images", tmp_path / "masks", tmp_path / "t.parquet"
    names = [path.name for path in fill(images, 3)]
    for name in names[:2]:
        put(masks / name, box)
    run("extract", images, "-o", table, "--masks", masks, "--segment-missing", "--features=shape")
    (masks / names[1]).rename(masks / names[2])  # one is lost, and one was drawn afterwards
    run("audit", table, "-o", tmp_path / "out")
    given, lost, found = pictures(tmp_path / "out")
    assert [given[0], lost[0], found[0]] == [Shown.AS_MEASURED, Shown.MASK_GONE, Shown.AS_MEASURED]
    assert dice(given[2], cv2.resize(box, (240, 180)) > 127) > 0.93
    assert dice(found[2], spot(found[2].shape)) > 0.9

    # Pooled after a table without masks, whose settings then stand for both.
    put(tmp_path / "other.png", picture(7))
    gpufeat.audit([gpufeat.extract(tmp_path / "other.png", **SHAPE), table], output=tmp_path / "b")
    assert [state for state, *_ in pictures(tmp_path / "b")[1:]] == [given[0], lost[0], found[0]]


def test_whole_image_features_get_no_outline(tmp_path):
    fill(tmp_path, 1)
    put(tmp_path / "blank.png", np.full((48, 64, 3), 200, np.uint8))
    table = gpufeat.extract(tmp_path, recipe="kruk2015")
    found = gpufeat.audit(table, output=tmp_path / "out")
    assert found.flags[["id", "flag"]].to_numpy().tolist() == [["blank", "blank"]]
    assert "there are no outlines" in found.gaps[0]
    _, pixels, mask = pictures(tmp_path / "out")[0]
    assert pixels.shape == (180, 240, 3) and mask is None


@pytest.mark.parametrize("name", ["t.parquet", "t.csv"])
def test_a_table_of_the_first_release(tmp_path, name):
    table = Path(__file__).parents[1] / "extraction" / "format_1" / name
    assert "adds fingerprints" in run("audit", table, "-o", tmp_path)
    assert page_data(tmp_path)["id"] == read_table(table)["id"].tolist()


def test_arrays_and_tables_of_failures_are_audited(tmp_path):
    put(tmp_path / "a.jpg", b"no image")
    for images, flags in (([picture(0)], []), (tmp_path / "a.jpg", ["failed"])):
        gpufeat.audit(gpufeat.extract(images, **SHAPE), output=tmp_path / "out", overwrite=True)
        assert pd.read_csv(tmp_path / "out" / "flags.csv")["flag"].tolist() == flags


def test_few_pictures_go_to_the_head_of_every_list(tmp_path):
    table, _ = archive(400, qc_hair=np.arange(400) / 400, qc_doubt=0.0)
    table.loc[200, "qc_doubt"] = 0.9
    table.loc[301, "fingerprint"] = table["fingerprint"][300]
    gpufeat.audit(table, output=tmp_path, pictures=20)
    tried = np.flatnonzero(page_data(tmp_path)["shown"])
    assert len(tried) == 20 and {0, 399, 200, 300, 301} <= set(tried)


def test_the_folder_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch):
    def contents():
        return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    fill(tmp_path / "images", PER_FILE + 1)
    table, out = gpufeat.extract(tmp_path / "images", **SHAPE), tmp_path / "out"
    put(out / "mine.txt", b"mine")
    gpufeat.audit(table, output=out)
    before = contents()
    with pytest.raises(GpufeatError, match="already holds"):
        gpufeat.audit(table, output=out)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(audit_pictures, "_path", lambda mask: 1 / 0)
        gpufeat.audit(table[:2], output=out, overwrite=True)
    assert contents() == before
    gpufeat.audit(table[:2], output=out, overwrite=True)
    assert set(contents()) == set(before) - {out / "audit_pictures" / "1.js"}
    write_table(table, out / "flags.csv")
    with pytest.raises(GpufeatError, match="is one of the inputs"):
        gpufeat.audit(out / "flags.csv", output=out, overwrite=True)


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    """The demo's kind of archive, with a hostile name and diagnosis."""
    folder = tmp_path_factory.mktemp("audited")
    images, labels = write_archive(folder, 12)
    (images / "synthetic_011.jpg").rename(images / f"{HOSTILE}.jpg")
    labels = pd.read_csv(labels).replace("synthetic_011", HOSTILE).assign(source="</script><b>")
    table = gpufeat.extract(images, **SHAPE)
    gpufeat.audit(table, labels, output=folder)
    return folder


def test_the_demos_faults_are_found_and_names_stay_text(audited):
    folder = audited
    flags, pairs = (pd.read_csv(folder / name) for name in ("flags.csv", "same_lesion.csv"))
    assert {
        (f"'{HOSTILE}", "conflicting_labels"),
        ("synthetic_007", "blank"),
        ("synthetic_008", "blurred"),
    } <= set(zip(flags["id"], flags["flag"], strict=True))
    assert pairs["id_a"][0] == f"'{HOSTILE}"
    assert sorted(pairs["id_b"]) == ["synthetic_001", "synthetic_009", "synthetic_010"]
    page = (folder / "audit.html").read_text("utf-8")
    assert (
        "<img" not in page and page.count("</script>") == 2 and HOSTILE in page_data(folder)["id"]
    )


@pytest.mark.parametrize("ending", ["tar", "tar.gz", "hdf5", "parquet"])
def test_members_of_containers_have_pictures(tmp_path, ending):
    table = gpufeat.extract(pack(tmp_path / f"images.{ending}", jpegs(3)), **SHAPE)
    gpufeat.audit(table, output=tmp_path / "out")
    drawn = pictures(tmp_path / "out")
    assert [state for state, *_ in drawn] == [Shown.AS_MEASURED] * 3
    for number, (_, pixels, mask) in enumerate(drawn):
        assert abs(pixels.astype(int) - picture(number, mask.shape)).mean() < 10


def test_a_file_in_two_splits_and_classes_is_one_lesion_in_conflict(tmp_path):
    for place in ("train/melanoma", "test/nevus"):
        put(tmp_path / "copies" / place / "photo.jpg", picture(0))
    table, out = tmp_path / "t.parquet", tmp_path / "out"
    run("extract", tmp_path / "copies", "-o", table, "--features=shape")
    said = run("audit", table, "--labels", tmp_path / "copies", "-o", out)
    assert "1 repeated lesion in 2 images" in said and "1 repeats a training lesion" in said
    assert "1 with conflicting labels and 1 in different splits" in said
    sides = pd.read_csv(out / "same_lesion.csv")[["split_a", "class_a", "split_b", "class_b"]]
    assert sides.to_numpy().tolist() == [["test", "not melanoma", "train", "melanoma"]]


@pytest.mark.parametrize("tables", [[""], ["train", "test"]])
def test_ten_files_under_one_name_in_train_and_test(tmp_path, tables):
    images = tmp_path / "images"
    for n in range(12):
        for part in ("train", "test")[: 1 + (n < 10)]:
            put(images / part / ("nevus", "melanoma")[n % 2] / f"p{n}.png", picture(n))
    for name in tables:
        run("extract", images / name, "-o", tmp_path / f"t{name}.parquet", "--features=shape")
    files = [tmp_path / f"t{name}.parquet" for name in tables]
    found = gpufeat.audit(files, images, not_group="fingerprint")  # the pictures are all alike
    assert found.leaks == {"test": 10, "lesion": 10, "group": 10} and len(found.repeats) == 10
    folders = found.images["path"].str.extract(r"(train|test).(\w+).p\d")
    assert found.images[["split", "diagnosis"]].to_numpy().tolist() == folders.to_numpy().tolist()


def test_overexposed_images_and_those_that_a_model_refuses_are_flagged():
    images = [draw_lesion(seed, (150, 200)).pixels for seed in range(4)]
    images[1] = np.clip(images[1] * 2.0, 0, 255).astype(np.uint8)
    images[2] = np.repeat(images[2][..., 1:2], 3, axis=2)
    table = gpufeat.extract(images, features="color,variegation,bands", workers=1)
    flags = gpufeat.audit(table, not_group="fingerprint").flags
    assert flags.index[flags["flag"] == "overexposed"].tolist() == [1]
    assert flags["detail"][flags["flag"] == "refused"][2] == "It has no colour."
    rows = gpufeat.split(table, drop="refused", test=0.5, not_group="fingerprint")
    assert list(rows["dropped"][2:]) == ["flagged refused", ""]
