import numpy as np
from PIL import Image

from tests.inspection.test_inspect import run, save


def test_with_segment_missing_only_an_image_with_a_mask_is_drawn_differently(tmp_path):
    images, masks = tmp_path / "images", tmp_path / "masks"
    for name in "ab":
        save(images / f"{name}.png")
    masks.mkdir()
    for name in ("a", "mistyped"):
        Image.fromarray(np.pad(np.full((30, 60), 255, np.uint8), 30)).save(masks / f"{name}.png")

    def sheets(folder, *options):
        result = run(images, "-o", tmp_path / folder, "--features", "shape", "--size", 0, *options)
        assert result.exit_code == 0
        return [path.read_bytes() for path in sorted((tmp_path / folder).iterdir())], result.output

    automatic = sheets("automatic")[0]
    corrected, said = sheets("corrected", "--masks", masks, "--segment-missing")
    assert corrected[0] != automatic[0] and corrected[1] == automatic[1]
    assert "mistyped" in said
    assert sheets("contrast", "--segmenter", "contrast")[0][1] != automatic[1]
