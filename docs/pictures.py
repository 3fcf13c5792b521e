"""Redraws the manual's pictures from synthetic images: python -m docs.pictures DEMO_FOLDER"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from gpufeat.synthetic import draw_lesion
from tests.browser import system_browser

IMAGES = Path(__file__).with_name("images")
PAGES = {"audit.png": ("audit/audit.html", "#repeats"), "report.png": ("report/report.html", "")}


def shrink(path: Path) -> None:
    colors = Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2)
    colors.save(path, optimize=True)


def main(demo: Path) -> None:
    with system_browser() as browser:
        for name, (file, view) in PAGES.items():
            page = browser.new_page(viewport={"width": 1200, "height": 848})
            page.goto((demo / file).resolve().as_uri() + view, wait_until="networkidle")
            page.screenshot(path=IMAGES / name)
            shrink(IMAGES / name)
    with TemporaryDirectory() as folder:
        lesion = Path(folder, "synthetic.png")
        Image.fromarray(draw_lesion(8, melanoma=True, hairs=12, vignette=True).pixels).save(lesion)
        inspect = sys.executable, "-m", "gpufeat", "inspect", "--overwrite"
        subprocess.run([*inspect, lesion, "-o", IMAGES / "inspect.png"], check=True)
    shrink(IMAGES / "inspect.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
