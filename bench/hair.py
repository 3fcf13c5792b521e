"""How much of drawn hair is removed from real images, and how much hair-free ones change.

    python -m bench.hair FOLDER...

The folders are searched for the images that hair_free.txt names.
"""

import argparse
from pathlib import Path

import numpy as np

from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.io.find import find_images
from gpufeat.io.images import scale_bytes
from gpufeat.prepare.hair import remove_hair
from gpufeat.synthetic import draw_hair

HAIRS = {
    "12 thin, 1–2 px": (12, (1, 2)),
    "12 medium, 2–4 px": (12, (2, 4)),
    "12 thick, 4–8 px": (12, (4, 8)),
    "60 crossing, 1–4 px": (60, (1, 4)),
}
VISIBLE_COVER = 0.1


def smooth_and_clean(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The image's median, the same after hair removal, and the pixels replaced."""
    backend = CpuBackend()
    rgb = backend.upload([pixels])
    smoothed = backend.median3(rgb).data.astype(int)
    hair = remove_hair(backend, rgb)
    planes = smoothed.T, backend.median3(rgb).data.astype(int).T, hair.data[0] > 0
    smoothed, cleaned, replaced = (rgb.layout.views(flat)[0] for flat in planes)
    return smoothed, cleaned, replaced


def errors_under_hair(
    pixels: np.ndarray, seed: int, count: int, widths: tuple[float, float]
) -> tuple[float, float, float]:
    """The mean error in RGB levels before and after removal, and the share of hair found."""
    hairy, cover = draw_hair(pixels, seed, count, widths)
    truth = smooth_and_clean(pixels)[0]
    before, after, replaced = smooth_and_clean(hairy)
    under = cover > VISIBLE_COVER
    return (
        abs(before - truth)[under].mean(),
        abs(after - truth)[under].mean(),
        replaced[under].mean(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    listed = Path(__file__).with_name("hair_free.txt").read_text().splitlines()
    wanted = {line for line in listed if not line.startswith("#")}
    found = {source.id: source for source in find_images(parser.parse_args().folders).images}
    names = sorted(wanted & set(found))
    if not names:
        parser.error("these folders hold none of the images in hair_free.txt")
    images = [scale_bytes(found[name].read(), 600, False).pixels for name in names]

    print(f"{len(images)} of the {len(wanted)} hair-free images\n")
    print("| Hairs drawn | Hair pixels found | Error before | Error left | In the worst image |")
    print("|---|---|---|---|---|")
    for label, hair in HAIRS.items():
        before, after, share = np.transpose(
            [errors_under_hair(pixels, seed, *hair) for seed, pixels in enumerate(images)]
        )
        errors = f"{before.mean():.1f} | {after.mean():.1f} | {after.max():.1f}"
        print(f"| {label} | {share.mean():.1%} | {errors} |")

    shares, changes = np.transpose(
        [
            (replaced.mean(), abs(cleaned - smoothed).mean())
            for smoothed, cleaned, replaced in map(smooth_and_clean, images)
        ]
    )
    print(
        f"\nWith no hair drawn, {(shares == 0).sum()} images are unchanged. Pixels replaced: "
        f"mean {shares.mean():.2%}, worst {shares.max():.2%} ({names[shares.argmax()]}). "
        f"Mean change: {changes.mean():.3f} levels."
    )


if __name__ == "__main__":
    main()
