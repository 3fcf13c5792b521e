"""Each column in plain words: the aspect of the lesion, what is measured, and where.

The words say what was measured, and name no dermoscopic structure. Twin columns, such as one
measure in four directions, have the same words and so count once.
"""

import re
from functools import cache
from math import inf
from typing import Literal, NamedTuple

import pandas as pd

from gpufeat.features.palette import PALETTE_COLOURS, TONES
from gpufeat.features.pyramid import RING_EDGES

ASYMMETRY, BORDER, COLOURS = "asymmetry", "border and size", "colours"
STRUCTURES, TEXTURE = "structures", "texture"
ASPECTS = ASYMMETRY, BORDER, COLOURS, STRUCTURES, TEXTURE

LEAST_SHARE, LEAST_COUNT = 0.01, 3  # from less, no conclusion is drawn

Unit = Literal["share", "root of share", "count", "pixels"]


class Region(NamedTuple):
    words: str
    inner: float  # its signed distances from the border, in the lesion's radii
    outer: float


REGIONS = {
    "image": Region("the whole image", -inf, inf),
    "lesion": Region("the lesion", -inf, 0),
    "core": Region("the lesion's centre", -inf, RING_EDGES[1]),
    "rim": Region("the lesion's rim", RING_EDGES[1], 0),
    "outline": Region("the outline", -inf, 0),
    "border": Region("the border", RING_EDGES[2], RING_EDGES[4]),
    "halo": Region("the skin next to the border", 0, RING_EDGES[5]),
    "skin": Region("the surrounding skin", RING_EDGES[4], RING_EDGES[6]),
}
NEED_THE_WHOLE_LESION = {"outline", "border", "halo", "skin"}
_REGION_OF = {  # the first pattern that is found in a column's name holds
    "^(ks|subregion|percolation|sfta|glcm)_": "image",
    "^shape_": "outline",
    "_step_4_": "border",
    "_step_5_": "halo",
    "_skin_": "skin",
    "_core(?!_less)": "core",
    "(?<!_less)_rim|_radial_": "rim",
}


class Term(NamedTuple):
    aspect: str
    words: str
    sign: int = 1  # -1 if the column falls as what the words name rises
    region: str = "lesion"
    pattern: str = ""  # the map that it is measured on, if any
    unit: Unit | None = None  # of an amount


# What a named group of a pattern stands for in the words.
_PARTS = {
    "hue": {"l": "lightness", "a": "redness", "b": "yellowness"},
    "pair": {
        "la": "lighter parts to be redder",
        "lb": "lighter parts to be yellower",
        "ab": "redder parts to be yellower",
    },
    "scale": {"2": "fine", "4": "fine", "8": "medium", "16": "coarse", "32": "coarse"},
    "side": {"above": "light", "below": "dark"},
    "tone": dict(zip("12345", TONES, strict=True)),
    "pattern": {
        "network_bold": "strong dark lines",
        "network": "fine dark lines",
        "dots_pattern": "fine speckles",
        "dots": "small dark spots",
        "streaks": "dark lines that point outwards",
        "blotches": "very dark, even areas",
        "veil": "smooth grey or bluish areas",
        "regression_peppering": "fine grey specks",
        "regression": "pale patches",
        "vessels_milky": "smooth pink or red areas",
        "vessels": "thin reddish lines or dots",
        "parallel": "lines that run side by side",
    },
}
_HUE, _PAIR, _SCALE = "(?P<hue>[lab])", "(?P<pair>la|lb|ab)", r"(?P<scale>\d+)"
_PATTERN = f"(?P<pattern>{'|'.join(_PARTS['pattern'])})"
_COLOUR = "color_(raw|balanced)"

# The first pattern that matches holds. A leading minus sets the sign.
_WORDS = {
    ASYMMETRY: {
        "shape_symmetry_distance": "asymmetry of the outline",
        f"asymmetry_.*_{_HUE}_.*": "difference in {hue} between opposite sides",
    },
    BORDER: {
        "shape_(area|diameter|m..or_axis)": "size of the lesion in the image",
        "shape_(axis_ratio|elongation)": "elongation of the lesion",
        "shape_(compactness|ellipse_variance)": "irregularity of the outline",
        "-shape_(convexity|solidity|rectangularity)": "notching of the border",
        "color_step_4_l": "step from a darker lesion to lighter skin at the border",
        f"-color_step_4_{_HUE}": "{hue} of the border relative to the skin",
        f"-color_step_5_{_HUE}": "{hue} of the halo around the lesion",
    },
    COLOURS: {
        "-color_(lesion_mean_l|l_p(25|50|75))": "darkness of the lesion",
        "-variegation_.*_mean": "darkness of the lesion",
        "-color_l_p[15]": "darkness of the lesion's darkest parts",
        "color_l_p9[59]": "lightness of the lesion's lightest parts",
        "-color_b_p[15]": "blueness of the lesion's bluest parts",
        "-color_a_p[15]": "greyness of the lesion's least red parts",
        "color_a_p9[59]": "redness of the lesion's reddest parts",
        "color_b_p9[59]": "yellowness of the lesion's most yellow-brown parts",
        rf"color_(lesion_mean_)?{_HUE}(_p\d+)?": "{hue} of the lesion",
        f"color_skin_mean_{_HUE}": "{hue} of the surrounding skin",
        f"-color_step_[123]_{_HUE}": "{hue} of the centre relative to the periphery",
        f"{_COLOUR}_core_less_rim_{_HUE}": "{hue} of the centre relative to the periphery",
        "variegation_.*": "variation in lightness within the lesion",
        f"{_COLOUR}_sd_{_HUE}": "variation in {hue} within the lesion",
        f"-{_COLOUR}_skew_l": "prominence of a few much darker parts",
        f"{_COLOUR}_skew_a": "prominence of a few much redder parts",
        f"-{_COLOUR}_skew_b": "prominence of a few much bluer parts",
        f"{_COLOUR}_correlation_{_PAIR}": "tendency of {pair}",
        "color_(count_.|entropy)": "number of colours",
        f"color_tone(?P<tone>.)_mean_{_HUE}": "{hue} of the lesion's {tone} shades",
        "color_tone(?P<tone>.)_sd_.": "variety of hues in the lesion's {tone} shades",
    },
    STRUCTURES: {
        f"{_PATTERN}_(share|core|rim|peak|area|count)": "{pattern}",
        f"{_PATTERN}_(unevenness|clustering)": "patchiness of the {pattern}",
        f"{_PATTERN}_mesh_size": "distance between the {pattern}",
        f"{_PATTERN}_line_width": "thickness of the {pattern}",
        f"{_PATTERN}_depth": "contrast of the {pattern}",
        f"{_PATTERN}_irregularity": "variation in contrast of the {pattern}",
        f"{_PATTERN}_globules": "larger dark spots",
        f"{_PATTERN}_size": "size of the {pattern}",
        f"-{_PATTERN}_brownness": "blue-grey tint of the {pattern}",
        f"{_PATTERN}_whiteness": "lightness of the {pattern}",
        f"{_PATTERN}_ridges": "breadth of the dark {pattern}",
        "network_contrast_(core|rim)": "contrast of fine detail",
        "network_contrast_sd": "variation in contrast of fine detail",
        "network_polarity_.*": "predominance of dark lines over light ones",
        "streaks_radial_.*": "tendency of lines to point outwards",
        "parallel_alignment": "tendency of lines to run in one direction",
    },
    TEXTURE: {
        "ks_.*(d1.|intercept)": "change in grey between nearby points of the image",
        "ks_.*": "smoothness of the image's shading",
        "subregion_(?P<side>.*)_area": "size of the image's largest {side} patch",
        "subregion_.*": "lightness at which the image is most mottled",
        "percolation_(?P<side>.*)": "lightness of the image's most winding {side} areas",
        "sfta_._mean": "lightness of the borders between the image's shades",
        "sfta_.*": "intricacy of the borders between the image's shades",
        "glcm_.*_contrast": "graininess of the whole image",
        "-glcm_.*_homogeneity": "graininess of the whole image",
        "glcm_.*_correlation": "contrast of the image's large areas, relative to its grain",
        "glcm_.*_energy": "uniformity of the whole image",
        "lesion_glcm_(dissimilarity|contrast)": "graininess of the lesion",
        "-lesion_glcm_inverse_.*": "graininess of the lesion",
        "lesion_glcm_correlation": "contrast of the lesion's large areas, relative to its grain",
        "lesion_glcm_(max_probability|energy)": "uniformity of the lesion",
        "-lesion_glcm_(entropy|variance)": "uniformity of the lesion",
        "lesion_glcm_entropy_variance": "tendency of the texture to run in one direction",
        f"lbp_[ab]_{_SCALE}_[345]": "amount of gradual changes of hue",
        f"lbp_[ab]_{_SCALE}_.": "amount of spots and lines of a different hue",
        f"lbp_l_{_SCALE}_[012]": "amount of {scale} light spots and lines",
        f"lbp_l_{_SCALE}_[345]": "amount of {scale} edges and gradual shading",
        f"lbp_l_{_SCALE}_[678]": "amount of {scale} dark spots and lines",
        f"lbp_l_{_SCALE}_9": "amount of {scale} texture without a clear pattern",
        "bands_skin_.*": "mottling of the surrounding skin",
        f"bands_(core|rim)_{_SCALE}_l": "{scale} light and dark mottling",
        f"bands_(core|rim)_{_SCALE}_{_HUE}": "mottling in {hue}",
        "bands_skew_.*_l": "predominance of light spots and lines over dark ones",
        "bands_skew_.*_a": "prominence of red spots and lines",
        "-bands_skew_.*_b": "prominence of blue-grey spots and lines",
        "-bands_evenness_.*": "patchiness of the lesion's detail",
        f"bands_correlation_.*_{_PAIR}": "tendency of small {pair}",
    },
}

_UNITS: dict[str, Unit] = {"area": "pixels", "count": "count", "globules": "count"}
_UNITS |= dict.fromkeys(("share", "core", "rim", "peak"), "share")


@cache
def term_of(column: str) -> Term:
    """A column that no pattern knows keeps its name, and counts as texture."""
    if colour := PALETTE_COLOURS.get(column):
        return Term(COLOURS, colour.name, unit="root of share")
    region = next((name for key, name in _REGION_OF.items() if re.search(key, column)), "lesion")
    for aspect, patterns in _WORDS.items():
        for key, words in patterns.items():
            if found := re.fullmatch(key.removeprefix("-"), column):
                parts = {name: _PARTS[name][part] for name, part in found.groupdict().items()}
                sign, pattern = -1 if key[0] == "-" else 1, found.groupdict().get("pattern", "")
                unit = _UNITS.get(column.removeprefix(f"{pattern}_"))
                return Term(aspect, words.format(**parts), sign, region, pattern, unit)
    return Term(TEXTURE, column)


def is_found(pattern: str, row: pd.Series) -> bool:
    """Whether an image's row has enough of a pattern to speak of it."""
    if pattern == "dots":
        return bool(row.get("dots_count", 0) >= LEAST_COUNT)
    return bool(row.get(f"{pattern}_share", 0) >= LEAST_SHARE)
