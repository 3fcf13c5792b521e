"""A folder of synthetic images with their labels, laid out as a small archive."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import simplejpeg

from gpufeat.synthetic.lesion import draw_lesion


def write_archive(folder: Path, count: int) -> tuple[Path, Path]:
    """Returns the folder of images and the label file. Image n is drawn from seed n."""
    images, labels = folder / "images", folder / "labels.csv"
    images.mkdir(parents=True, exist_ok=True)

    def write(seed: int) -> str:
        drawn, name = draw_lesion(seed), f"synthetic_{seed:03}"
        (images / f"{name}.jpg").write_bytes(simplejpeg.encode_jpeg(drawn.pixels, 95))
        return f"{name},{'melanoma' if drawn.melanoma else 'nevus'}\n"

    with ThreadPoolExecutor() as pool:
        labels.write_text("id,diagnosis\n" + "".join(pool.map(write, range(count))), "utf-8")
    return images, labels
