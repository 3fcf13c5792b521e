"""One image's inspection as a picture: the preparation above, and what the counters saw below."""

import warnings
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gpufeat.features.gray_levels import SIDES
from gpufeat.inspection.findings import Fire, Inspection, Mask, Pixels, RegionCurves, border_of
from gpufeat.inspection.structure_maps import overlay

# In pixels of the picture.
PANEL = 480
MARGIN, HEADER, TITLE, CAPTION = 16, 44, 30, 58
COLUMNS = 4
DPI = 100

HAIR, FRAME, OUTLINE, UNLIT = "#00e5ff", "#ffd500", "#19e619", "#c8c8c8"
INKS = ("#0072b2", "#d55e00", "#009e73")  # told apart with any colour vision
FLAME = colormaps["plasma"]

Panel = Callable[[Axes], None]


def draw_sheet(seen: Inspection, heading: str, details: str) -> Pixels:
    """An RGB picture, always of the same width."""
    panels: list[Panel] = [
        partial(draw, seen) for draw in (_original, _artefacts, _cleaned, _lesion)
    ]
    panels += [partial(_structures, seen, family) for family in seen.structures]
    if seen.borders:
        panels.append(partial(_borders, seen, seen.borders))
    if seen.fires:
        panels += [partial(_fire, *pair) for pair in zip(SIDES, seen.fires, strict=True)]
    if seen.curves:
        panels.append(partial(_curves, seen, seen.curves))

    rows, columns = seen.original.shape[:2]
    tall = round(PANEL * np.clip(rows / columns, 0.6, 1))
    row_height = TITLE + tall + CAPTION
    width = MARGIN + COLUMNS * (PANEL + MARGIN)
    height = HEADER + -(-len(panels) // COLUMNS) * row_height
    figure = Figure((width / DPI, height / DPI), DPI)
    top = 1 - 30 / height
    figure.text(MARGIN / width, top, heading, size=15, weight="bold", parse_math=False)
    figure.text(1 - MARGIN / width, top, details, size=11, ha="right", color="#555555")
    for index, panel in enumerate(panels):
        row, column = divmod(index, COLUMNS)
        left, bottom = MARGIN + column * (PANEL + MARGIN), HEADER + row * row_height + TITLE + tall
        panel(figure.add_axes((left / width, 1 - bottom / height, PANEL / width, tall / height)))
    canvas = FigureCanvasAgg(figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # a name in another script
        canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]


def _title(axes: Axes, title: str) -> None:
    axes.set_title(title, loc="left", size=12, y=1)


def _show(axes: Axes, pixels: Pixels, title: str, caption: str = "") -> None:
    rows, columns = pixels.shape[:2]
    # Matplotlib would shrink in floats, which is slow and takes gigabytes for a large image.
    scale = min(axes.bbox.height / rows, axes.bbox.width / columns)
    size = max(round(columns * scale), 1), max(round(rows * scale), 1)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_NEAREST
    shown = cv2.resize(pixels, size, interpolation=method)
    axes.imshow(shown, extent=(-0.5, columns - 0.5, rows - 0.5, -0.5), interpolation="nearest")
    axes.set(xticks=[], yticks=[], anchor="NW", autoscale_on=False)
    axes.spines[:].set_color(UNLIT)
    _title(axes, title)
    axes.annotate(caption, (0, 0), (0, -7), "axes fraction", "offset points", va="top", size=10.5)


def _legend(axes: Axes, entries: dict[str, str]) -> None:
    axes.legend(
        handles=[Patch(color=colour, label=label) for label, colour in entries.items()],
        loc="upper left",
        bbox_to_anchor=(0, 0),
        ncols=len(entries),
        frameon=False,
        fontsize=10.5,
        borderpad=0,
        handlelength=1,
        handletextpad=0.4,
        columnspacing=1,
    )


def _tint(pixels: Pixels, where: Mask, colour: str, opacity: float = 1) -> None:
    pixels[where] = (1 - opacity) * pixels[where] + 255 * opacity * np.array(to_rgb(colour))


def outlined(image: Pixels, lesion: Mask) -> Pixels:
    pixels, thickness = image.copy(), -(-max(image.shape) // 250)
    inside = np.s_[thickness:-thickness, thickness:-thickness]  # padded, to be drawn on the edge
    _tint(pixels, border_of(np.pad(lesion, thickness), thickness)[inside], OUTLINE)
    return pixels


def _original(seen: Inspection, axes: Axes) -> None:
    rows, columns = seen.original.shape[:2]
    _show(axes, seen.original, "Original", f"Described at {columns} × {rows} pixels")


def _artefacts(seen: Inspection, axes: Axes) -> None:
    pixels, entries = seen.original.copy(), {}
    for name, mask, colour, opacity in (
        ("frame", seen.frame, FRAME, 0.6),
        ("hair", seen.hair, HAIR, 0.85),
    ):
        if mask is not None:
            _tint(pixels, mask, colour, opacity)
            entries[f"{name} {seen.values[f'qc_{name}']:.1%}"] = colour
    _show(axes, pixels, "Hair and frame found", "" if entries else "Not looked for")
    if entries:
        _legend(axes, entries)


def _cleaned(seen: Inspection, axes: Axes) -> None:
    caption = "Cleaning is off" if seen.hair is None else "What the descriptors are computed on"
    _show(axes, seen.cleaned, "Cleaned", caption)


def _lesion(seen: Inspection, axes: Axes) -> None:
    pixels = seen.cleaned
    if seen.lesion is None or seen.outlines is None:
        _show(axes, pixels // 4 + 191, "Lesion", "Not looked for: these families need none")
        return
    if seen.values["qc_no_lesion"]:
        _show(axes, pixels, "Lesion", "None found: the lesion columns are NaN")
        return
    share, edge = seen.values["qc_lesion"], seen.values["qc_edge"]
    caption = f"{share:.1%} of the image; {edge:.0%} of its outline on the edge"
    _show(axes, outlined(pixels, seen.lesion), "Lesion and its axes", caption)
    (x, y), (dx, dy) = seen.outlines.centroid[0], seen.outlines.axis[0]
    major, minor = seen.outlines.lengths[0, :, None] * [-0.5, 0.5]
    axes.plot(x + major * dx, y + major * dy, x - minor * dy, y + minor * dx, color="white", lw=0.8)


def _structures(seen: Inspection, family: str, axes: Axes) -> None:
    maps = seen.structures[family]
    _show(axes, overlay(seen.cleaned, maps), family.capitalize())
    shares = np.nan_to_num([seen.values[f"{each.name}_share"] for each in maps])
    _legend(axes, {f"{m.title} {s:.1%}": m.colour for m, s in zip(maps, shares, strict=True)})


def _borders(seen: Inspection, borders: list[Mask], axes: Axes) -> None:
    pixels = np.full_like(seen.cleaned, 255)
    pen = np.ones((max(max(pixels.shape) // PANEL, 1),) * 2, np.uint8)  # or shrinking fades them
    for border, colour in zip(borders, INKS, strict=True):
        _tint(pixels, cv2.dilate(border.view(np.uint8), pen) > 0, colour)
    dimensions = [seen.values[f"sfta_{number}_dimension"] for number in (1, 2, 3)]
    _show(axes, pixels, "SFTA borders and their fractal dimensions")
    _legend(axes, {f"mask {n + 1}: {each:.2f}": INKS[n] for n, each in enumerate(dimensions)})


def _fire(side: str, fire: Fire, axes: Axes) -> None:
    scale = ScalarMappable(Normalize(1, max(fire.duration, 2)), FLAME)
    colours = scale.to_rgba(np.arange(fire.duration + 1), bytes=True)[:, :3]
    colours[0] = 255
    pixels = colours[fire.steps]
    _tint(pixels, fire.fuel & (fire.steps == 0), UNLIT)
    title = f"Longest fire in {SIDES[side]} pixels: {side} percentile {fire.percentile}"
    _show(axes, pixels, title, f"{fire.duration:,} steps")
    bar = axes.inset_axes((0.3, -0.055, 0.67, 0.03))
    axes.figure.colorbar(scale, bar, orientation="horizontal")
    bar.locator_params("x", integer=True, nbins=6)


def _curves(seen: Inspection, curves: RegionCurves, axes: Axes) -> None:
    left, bottom, width, height = axes.get_position().bounds
    axes.set_position((left + 0.1 * width, bottom, 0.9 * width, height))  # room for the ticks
    for side, regions, cut, colour in zip(SIDES, curves.regions, curves.cuts, INKS, strict=False):
        percentile = seen.values[f"subregion_{side}_percentile"]
        axes.plot(regions, color=colour, label=f"{side}: most at percentile {percentile:.0f}")
        axes.plot(cut, regions[cut], "o", color=colour)
    axes.set(xlim=(0, 255), ylim=(0, 1.25 * curves.regions.max(initial=4)), xlabel="grey threshold")
    axes.locator_params(integer=True, nbins=6)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper left", frameon=False, fontsize=10.5)
    _title(axes, "Regions by threshold")
