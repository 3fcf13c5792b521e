"""Accuracy on public archives, with a cross-archive figure beside each cross-validated one.

python -m bench.accuracy -o DIR --ham IMAGES LABELS --isic IMAGES LABELS [--ph2 IMAGES LABELS]

Tables that are already in DIR are used as they are: remove them after the features change.
"""

import argparse
import json
from pathlib import Path

from PIL import Image

import gpufeat
from gpufeat.io.images import load_pixels
from gpufeat.io.tables import read_table
from gpufeat.learn.figures import TITLES, as_text
from gpufeat.resume.table_file import extract_to_file
from gpufeat.settings import Settings

NAMES = {"ph2": "PH2", "ham": "HAM10000", "isic": "ISIC sample", "ph2_small": "PH2 at 200 px"}
SHOWN = ("auc", "sensitivity", "specificity", "specificity_at_95_sensitivity")

# Settings, the archive that is cross-validated and trained on, and the archives it is tested on.
STUDIES = [
    (Settings.of(), "ph2", ["isic", "ham"]),
    (Settings.of(), "ham", ["ph2", "ph2_small", "isic"]),
    (Settings.of(), "isic", ["ph2", "ham"]),
    (Settings.of("kruk2015", size=0), "ph2", ["isic"]),
    (Settings.of("jaworek2016"), "ph2", ["isic"]),
]


def table_of(name: str, settings: Settings, archives: dict[str, list[Path]], folder: Path) -> Path:
    suffix = "" if settings.recipe == "full" else f"_{settings.recipe}"
    path = folder / f"{name}{suffix}.parquet"
    if not path.exists():
        images = archives[name][0]
        if name == "ph2_small":
            images = shrunk(table_of("ph2", settings, archives, folder), folder / name)
        extract_to_file([images], path, settings)
    return path


def shrunk(table: Path, folder: Path) -> Path:
    """The table's images at the size of the small copy of HAM10000."""
    folder.mkdir(exist_ok=True)
    for name, path in read_table(table)[["id", "path"]].to_numpy():
        Image.fromarray(load_pixels(path, 200)).save(folder / f"{name}.png")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    for name in ("ph2", "ham", "isic"):
        parser.add_argument(f"--{name}", type=Path, nargs=2, metavar=("IMAGES", "LABELS"))
    options = parser.parse_args()
    archives = {name: getattr(options, name.removesuffix("_small")) for name in NAMES}
    folder = options.output

    heads = ["Recipe", "Trained on", "Tested on", "Images", *(TITLES[name] for name in SHOWN)]
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|", flush=True)
    results = {}
    for settings, home, others in STUDIES:
        if not archives[home]:
            continue
        model = gpufeat.train(table_of(home, settings, archives, folder), archives[home][1])
        found = {"its own held-out folds": model.about}
        for other in filter(archives.get, others):
            table = table_of(other, settings, archives, folder)
            found[NAMES[other]] = gpufeat.evaluate(table, archives[other][1], model=model).metrics
        for tested, metrics in found.items():
            cells = [settings.recipe, NAMES[home], tested, f"{metrics['counts']['images']:,}"]
            results[" / ".join(cells)] = metrics["figures"]
            cells += [as_text(metrics["figures"][name]) for name in SHOWN]
            print(f"| {' | '.join(cells)} |", flush=True)
    (folder / "accuracy.json").write_text(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
