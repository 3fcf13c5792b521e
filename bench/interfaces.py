"""Every way into the product, on the CPU, from one small image to many large ones.

python -m bench.interfaces IMAGES      a folder of real JPEG files, repeated and resized as needed
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import cv2
import simplejpeg
from distributed import Client

import gpufeat
from gpufeat.io.images import load_pixels

ENVIRONMENT = dict(os.environ)  # before Dask changes it
JOBS = [((600, 450), 1), ((200, 150), 600), ((600, 450), 600), ((6000, 4000), 40)]


def seconds(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def command(*arguments):
    words = [sys.executable, "-m", "gpufeat", *arguments]
    ended = subprocess.run(words, check=False, capture_output=True, env=ENVIRONMENT)
    if ended.returncode != 0 and (arguments[0], ended.returncode) != ("predict", 1):
        sys.exit(ended.stderr)  # the demo's model may refuse a real image


def write_images(originals, size, count, folder):
    folder.mkdir()
    files = [simplejpeg.encode_jpeg(cv2.resize(image, size), 95) for image in originals[:count]]
    for number, data in enumerate(islice(cycle(files), count)):
        # Bytes after the end marker make each file its own, as in a real archive.
        (folder / f"{number:05}.jpg").write_bytes(data + b"%d" % number)
    return sorted(folder.iterdir())


def main(source, scratch, client):
    originals = [load_pixels(path) for path in sorted(source.glob("*.jpg"))[:40]]
    command("demo", "-o", scratch / "demo", "--backend", "cpu")
    model, cpu = scratch / "demo" / "model.gpufeat", {"backend": "cpu"}
    gpufeat.extract(originals[:4], **cpu)
    gpufeat.extract(sorted(source.glob("*.jpg"))[:80], client=client, **cpu)
    ways = "`extract`", "Python, paths", "Python, arrays", "`FeatureExtractor`", "Dask", "`predict`"
    print(f"| Seconds | {' | '.join(ways)} |\n{'|---' * 7}|")
    for size, count in JOBS:
        folder = scratch / f"{size[0]}-{count}"
        paths = write_images(originals, size, count, folder)
        arrays = list(islice(cycle([load_pixels(path, 0) for path in paths[:8]]), count))
        took = (
            seconds(command, "extract", folder, "-o", f"{folder}.parquet", "--backend", "cpu"),
            seconds(gpufeat.extract, folder, **cpu),
            seconds(gpufeat.extract, arrays, **cpu),
            seconds(gpufeat.FeatureExtractor(**cpu).fit_transform, paths),
            seconds(gpufeat.extract, folder, client=client, **cpu),
            seconds(command, "predict", model, folder, "-o", f"{folder}.csv", "--backend", "cpu"),
        )
        print(f"| {count} at {size[0]}×{size[1]} |", *(f"{s:.2f} |" for s in took), flush=True)

    study = scratch / "demo" / "features.parquet", "--labels", scratch / "demo" / "labels.csv"
    for name, arguments in {
        "`inspect`, one image": ("inspect", scratch / "600-1", "-o", scratch / "one.png"),
        "`evaluate`, 120 rows": ("evaluate", *study, "-o", scratch / "report"),
        "`train`, 120 rows": ("train", *study, "-o", scratch / "model"),
    }.items():
        print(f"{name}: {seconds(command, *arguments, '--backend', 'cpu'):.1f} s")


if __name__ == "__main__":
    local = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": None}
    with tempfile.TemporaryDirectory() as scratch, Client(**local) as client:
        main(Path(sys.argv[1]), Path(scratch), client)
