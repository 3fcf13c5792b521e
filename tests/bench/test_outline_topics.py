"""The topics on outlines and outliers run, on data whose answer is known."""

import cv2
import numpy as np

from gpufeat.synthetic import draw_lesion
from training import refusal_tables


def test_outlines_and_their_doubt(bench, tmp_path):
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
    drawn = draw_lesion(3, hairs=0, vignette=False)
    cv2.imwrite(str(tmp_path / "images" / "a.png"), drawn.pixels[..., ::-1])
    cv2.imwrite(str(tmp_path / "masks" / "a.png"), np.uint8(255) * drawn.mask)
    words = "--ph2", tmp_path / "images", tmp_path / "masks"
    rows = bench("segmentation", "dice", *words)
    assert float(rows["PH2"][1][:5]) > 0.8
    assert rows["PH2, cluttered"][0] == "1"
    assert rows["PH2"][4] == "0"  # wrong outlines


def test_drawn_hair_is_removed(bench, tmp_path):
    cv2.imwrite(str(tmp_path / "ISIC_0024318.png"), draw_lesion(0, hairs=0).pixels[..., ::-1])
    _, before, after, _ = bench("segmentation", "hair", tmp_path)["12 medium, 2–4 px"]
    assert float(after) < float(before) / 2


def test_blank_pictures_get_no_score(bench, images, monkeypatch, tmp_path):
    monkeypatch.setattr(refusal_tables, "ALTERED", 1)
    blank = {"blank": [np.full((60, 80, 3), 128, np.uint8)]}
    monkeypatch.setattr(refusal_tables, "other_pictures", lambda _: blank)
    monkeypatch.setattr(refusal_tables, "RECIPES", ["jaworek2016"])
    archives = (f"--{name}={images}" for name in refusal_tables.ARCHIVES)
    rows = bench("outliers", "-o", tmp_path, "--most", 2, *archives)
    assert rows["Without a score, at worst: blank"] == ["1 of 1"]
