"""Pigment network: brown lines that close around lighter holes."""

import numpy as np

from gpufeat.backends.expressions import lazy
from gpufeat.backends.planes import Planes
from gpufeat.backends.stack import Array
from gpufeat.features.family import Floats, ratio, side_by_side
from gpufeat.features.lab import UNIT
from gpufeat.features.patches import ONE, Patches, fixed_ratio, patches, ramp
from gpufeat.features.structure import Structure, StructureFamily, tally
from gpufeat.prepare.scene import Scene

# Across a straight border of a mask, what smoothing takes from the inside adds up to this many
# pixels of the working size.
_EDGE_WIDTH = 0.75


def _maps(p: Patches) -> tuple[Planes, Planes]:
    mesh = p.both_scales(coarse_share=4, smoothing=1)
    # Where deep lines cross they make a dot, which must not count against them.
    crossings = np.maximum(mesh.line - 2 * ONE, 0) // 16
    holes = fixed_ratio(mesh.hole - mesh.dot + crossings, mesh.hole + mesh.dot + ONE // 50)
    brown = ramp(p.yellowness, 1, 9)
    network = p.all_of(
        ramp(mesh.line, 0.4, 0.9),
        ramp(holes, -0.3, 0.3),
        ramp(mesh.polarity, -0.2, 0),
        ramp(mesh.coherence, 0.5, 0.3),
        brown,
    )
    bold = p.all_of(
        ramp(p.relative(mesh.strength), 2, 5),
        ramp(holes, -0.5, 0.1),
        ramp(mesh.polarity, -0.05, 0.25),
        ramp(mesh.coherence, 0.65, 0.45),
        brown,
    )
    return network, bold


def _lines(p: Patches) -> list[Array]:
    """Each patch's share that is darker than its neighbourhood, and that lies on its border."""
    lightness = p.smoothed(p.half_lab.channel(0))  # or sharpness would decide the sizes
    is_dark = lazy(lightness.data) < lazy(p.smoothed(lightness).data) - UNIT // 16
    dark = p.planes(is_dark.astype(np.int16) * ONE, level=lightness)
    border = p.planes((ONE - lazy(p.smoothed(dark).data)) * is_dark, level=lightness)
    return [p.pooled(planes).data for planes in (dark, border)]


async def compute(scene: Scene) -> Floats:
    p = await scene.shared(patches)
    network, bold = _maps(p)
    asked = (
        tally(p, network.data, *_lines(p), second_order=True),
        tally(
            p, network.data, p.fine.line, p.fine.line * p.fine.line // (16 * ONE), second_order=True
        ),
        tally(p, bold.data, p.fine.polarity, p.contrast, second_order=True),
    )
    found, depths, texture = [await each for each in asked]
    # As if the mesh were square: a hole's side is `clear` times the mesh's, and it has four.
    dark, border = found.where_present().T
    clear = np.sqrt(1 - dark)
    mesh = ratio(4 * clear * _EDGE_WIDTH, border)
    depth, square = depths.where_present().T
    return side_by_side(
        found.extent(),
        mesh,
        mesh * (1 - clear),
        depth,
        np.sqrt(np.maximum(16 * square - depth * depth, 0)),
        texture.extent(),
        texture.parts[..., 1],
        texture.parts[..., 2],
        texture.sd(2),
    )


NETWORK = Structure("network", "pigment network", lambda p: _maps(p)[0])
BOLD = Structure("network_bold", "prominent network", lambda p: _maps(p)[1])

FAMILY = StructureFamily(
    NETWORK.columns
    | {
        "network_mesh_size": "Distance between the network's lines, in pixels",
        "network_line_width": "Width of the network's lines, in pixels",
        "network_depth": "Mean depth of dark lines in the network, in lightness",
        "network_irregularity": "SD of the depth of the network's dark lines from place to place",
    }
    | BOLD.columns
    | {
        "network_polarity_core": "Dark lines less light lines in the core, from -1 to 1",
        "network_polarity_rim": "Dark lines less light lines in the rim, from -1 to 1",
        "network_contrast_core": "Contrast of all fine lines in the core",
        "network_contrast_rim": "Contrast of all fine lines in the rim",
        "network_contrast_sd": "SD of the contrast of fine lines from place to place",
    },
    compute,
    structures=(NETWORK, BOLD),
)
