"""`gpufeat extract` here and in another checkout, in turns, on the CPU.

python -m bench.side_by_side CHECKOUT IMAGES [--rounds N] [extract's options]
"""

import argparse
import tempfile
from contextlib import chdir
from pathlib import Path

from bench.archives import Cost, extract

FIRST_FAMILIES = (
    "ks,subregion,percolation,sfta,glcm,shape,variegation,lesion_glcm,color,asymmetry,lbp,bands"
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("images", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="the first may have to compile")
    given, others = parser.parse_known_args()
    images = given.images.resolve()
    options = ["--backend", "cpu", "--features", FIRST_FAMILIES, *others]
    costs: dict[Path, list[Cost]] = {given.checkout.resolve(): [], Path.cwd(): []}
    with tempfile.TemporaryDirectory() as work:
        for turn in range(given.rounds):
            for side, (checkout, runs) in enumerate(costs.items()):
                with chdir(checkout):
                    runs.append(extract(images, Path(work, f"{turn}{side}.parquet"), options))
                print(f"{runs[-1]}  {checkout}", flush=True)
    there, here = (Cost(*map(min, zip(*runs, strict=True))) for runs in costs.values())
    by_clock, by_cpu = there.seconds / here.seconds, there.cpu_seconds / here.cpu_seconds
    print(f"At best, {by_clock:.2f}× as fast here, and {by_cpu:.2f}× by CPU time")


if __name__ == "__main__":
    main()
