"""What the preparation and the counters saw in one image, brought to the host."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cpu.regions import centres
from gpufeat.backends.planes import Counts, Planes
from gpufeat.features.family import describe
from gpufeat.features.gray_levels import SIDES, count_masks, gray_histograms, gray_percentiles
from gpufeat.features.percolation import fuel_ranges
from gpufeat.features.sfta import mask_ranges
from gpufeat.features.subregion import regions_by_threshold
from gpufeat.inspection.structure_maps import StructureMap, structure_maps
from gpufeat.prepare.outline import Outlines
from gpufeat.prepare.scene import Sample, Scene
from gpufeat.run.engine import Engine

Pixels = NDArray[np.uint8]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Fire:
    """One side's longest fire."""

    percentile: int
    duration: int
    fuel: Mask
    steps: NDArray[np.int32]  # at which each pixel caught fire; 0 in specks too small to matter


@dataclass(frozen=True)
class RegionCurves:
    regions: Counts  # (2, 256): above and below each grey level
    cuts: Counts  # the level chosen on each side


@dataclass(frozen=True)
class Inspection:
    """A part is None where the settings do not call for it."""

    values: dict[str, float]  # the image's row of the table
    original: Pixels
    cleaned: Pixels
    hair: Mask | None
    frame: Mask | None
    lesion: Mask | None
    outlines: Outlines | None
    borders: list[Mask] | None  # of SFTA's masks above its three thresholds
    fires: list[Fire] | None  # above and below
    curves: RegionCurves | None
    structures: dict[str, list[StructureMap]]  # by family


def inspect_sample(engine: Engine, sample: Sample) -> Inspection:
    with engine.backend.lane():
        scene = engine.prepare([sample])
        values = dict(
            zip(engine.columns, describe(scene, engine.families.values())[0], strict=True)
        )

        def on_host(planes: Planes) -> NDArray[Any]:
            return planes.layout.views(scene.backend.to_host(planes.data).T)[0]

        def mask(planes: Planes | None) -> Mask | None:
            return None if planes is None else on_host(planes)[..., 0] > 0

        gray = on_host(scene.gray)[..., 0]
        return Inspection(
            values=values,
            original=sample.pixels,
            cleaned=on_host(scene.rgb),
            hair=mask(scene.hair),
            frame=mask(scene.frame),
            lesion=scene.found.on_host()[0] if scene.found else None,
            outlines=scene.found.outlines if scene.found else None,
            borders=_borders(scene, gray) if "sfta" in engine.families else None,
            fires=_fires(scene, gray) if "percolation" in engine.families else None,
            curves=_curves(scene, values) if "subregion" in engine.families else None,
            structures=structure_maps(scene, engine.families),
        )


def border_of(mask: Mask, width: int = 1) -> Mask:
    """The mask's pixels within `width` of one outside it. The image's edge is not a border."""
    square = np.ones((3, 3), np.uint8)
    return mask & (cv2.erode(mask.astype(np.uint8), square, iterations=width) == 0)


def _borders(scene: Scene, gray: Pixels) -> list[Mask]:
    lowest = mask_ranges(scene.shared(gray_histograms).result())[0][0, :3]
    return [border_of(gray >= low) for low in lowest]


def _fires(scene: Scene, gray: Pixels) -> list[Fire]:
    low, high = fuel_ranges(scene.shared(gray_percentiles).result())
    durations = count_masks(scene.backend.fire_durations, scene.gray, low, high).result()
    fires = []
    for side, decile in enumerate(durations[0].argmax(axis=1).tolist()):
        fuel = (low[0, side, decile] <= gray) & (gray <= high[0, side, decile])
        fires.append(Fire(10 * (decile + 1), durations[0, side, decile], fuel, _spread(fuel)))
    return fires


def _spread(fuel: Mask) -> NDArray[np.int32]:
    """The counters keep only a fire's duration, so burn it again from the same centres."""
    # `centres` reads rows of 64-bit words, each row ending in an empty one.
    unburnt = np.pad(fuel, [(1, 1), (1, 64 + -(fuel.shape[1] + 1) % 64)])
    width = unburnt.shape[1]
    front = centres(np.packbits(unburnt, axis=1, bitorder="little").view(np.uint64), width)
    neighbours = (np.arange(-1, 2)[:, None] * width + np.arange(-1, 2)).ravel()
    steps, step = np.zeros(unburnt.shape, np.int32), 0
    while front.size:
        step += 1
        steps.flat[front], unburnt.flat[front] = step, False
        reached = (front[:, None] + neighbours).ravel()
        reached = np.sort(reached[unburnt.ravel()[reached]])
        front = reached[np.diff(reached, prepend=-1) > 0]  # np.unique hashes, which is far slower
    return steps[1:-1, 1 : 1 + fuel.shape[1]]


def _curves(scene: Scene, values: dict[str, float]) -> RegionCurves:
    chosen = [int(values[f"subregion_{side}_percentile"]) - 1 for side in SIDES]
    regions = regions_by_threshold(scene.backend.region_changes(scene.gray).result())
    return RegionCurves(regions[0], scene.shared(gray_percentiles).result()[0, chosen])
