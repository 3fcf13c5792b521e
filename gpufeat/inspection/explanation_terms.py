"""Each column in a clinician's terms: the aspect of the lesion, and what is measured.

Twin columns, such as one measure in four directions, have the same words and so count once.
"""

import re
from functools import cache
from typing import NamedTuple

from gpufeat.features.palette import PALETTE_COLOURS, TONES

ASYMMETRY, BORDER, COLOURS = "asymmetry", "border and size", "colours"
STRUCTURES, TEXTURE = "structures", "texture"
ASPECTS = ASYMMETRY, BORDER, COLOURS, STRUCTURES, TEXTURE


class Term(NamedTuple):
    aspect: str
    words: str
    sign: int  # -1 if the column falls as what the words name rises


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
    "structure": {
        "network": "pigment network",
        "network_bold": "prominent pigment network",
        "dots": "dots and globules",
        "dots_pattern": "dotted pattern",
        "streaks": "streaks",
        "blotches": "dark blotches",
        "veil": "blue-white veil",
        "regression": "pale, scar-like areas",
        "regression_peppering": "grey peppering",
        "vessels": "vessels",
        "vessels_milky": "milky-red areas",
        "parallel": "parallel lines",
    },
}
_HUE, _PAIR, _SCALE = "(?P<hue>[lab])", "(?P<pair>la|lb|ab)", r"(?P<scale>\d+)"
_STRUCTURE = f"(?P<structure>{'|'.join(_PARTS['structure'])})"
_COLOUR = "color_(raw|balanced)"

# The first pattern that matches holds. A leading minus sets the sign.
_WORDS = {
    ASYMMETRY: {
        "shape_symmetry_distance": "asymmetry of the outline",
        f"asymmetry_.*_{_HUE}_.*": "difference in {hue} between the sides of the lesion",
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
        f"{_STRUCTURE}_(share|core|rim|peak|area|count)": "amount of {structure}",
        f"{_STRUCTURE}_(unevenness|clustering)": "patchiness of {structure}",
        "network_mesh_size": "width of the network's holes",
        "network_line_width": "thickness of the network's lines",
        "network_(depth|contrast_core|contrast_rim)": "contrast of fine pigment lines",
        "network_(irregularity|contrast_sd)": "irregularity of the pigment lines",
        "network_polarity_.*": "predominance of dark lines over light ones",
        "dots_globules": "amount of dots and globules",
        "dots_size": "size of the dots and globules",
        "-dots_brownness": "blue-grey tint of the dots",
        "streaks_radial_.*": "radial arrangement of lines at the periphery",
        "veil_whiteness": "whiteness of the veil",
        "parallel_ridges": "tendency of pigment to lie on ridges rather than in furrows",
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
        "-glcm_.*_(homogeneity|correlation)": "graininess of the whole image",
        "glcm_.*_energy": "uniformity of the whole image",
        "lesion_glcm_(dissimilarity|contrast)": "graininess of the lesion",
        "-lesion_glcm_(inverse_.*|correlation)": "graininess of the lesion",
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
        f"bands_(core|rim)_{_SCALE}_l": "{scale} light and dark mottling of the lesion",
        f"bands_(core|rim)_{_SCALE}_{_HUE}": "mottling of the lesion's {hue}",
        "bands_skew_.*_l": "predominance of light spots and lines over dark ones",
        "bands_skew_.*_a": "prominence of red spots and lines",
        "-bands_skew_.*_b": "prominence of blue-grey spots and lines",
        "-bands_evenness_.*": "patchiness of the lesion's detail",
        f"bands_correlation_.*_{_PAIR}": "tendency of small {pair}",
    },
}


_DEGREES = {
    ("small", "large"): "size|amount|number|width|thickness|step|difference|variation",
    ("weak", "strong"): "tendency|predominance|radial|blue-grey|(.* )?mottling",
}


def degree_of(words: str, is_high: bool) -> str:
    fitting = (pair for pair, starts in _DEGREES.items() if re.match(starts, words))
    return next(fitting, ("low", "high"))[is_high]


@cache
def term_of(column: str) -> Term:
    """A column that no pattern knows keeps its name, and counts as texture."""
    if colour := PALETTE_COLOURS.get(column):
        return Term(COLOURS, f"amount of {colour.name}", 1)
    for aspect, patterns in _WORDS.items():
        for pattern, words in patterns.items():
            if found := re.fullmatch(pattern.removeprefix("-"), column):
                parts = {name: _PARTS[name][key] for name, key in found.groupdict().items()}
                return Term(aspect, words.format(**parts), -1 if pattern[0] == "-" else 1)
    return Term(TEXTURE, column, 1)
