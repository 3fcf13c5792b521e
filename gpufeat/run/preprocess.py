"""`gpufeat.preprocess`: one image as the descriptors see it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.backends.planes import Planes
from gpufeat.errors import GpufeatError
from gpufeat.prepare.scene import prepare
from gpufeat.run.arguments import Image, one_item_each
from gpufeat.run.loading import load_item
from gpufeat.settings import RecipeName, SegmenterName, Settings


@dataclass(frozen=True)
class Preprocessed:
    """What `gpufeat.preprocess` gives, all at the working size.

    Attributes
    ----------
    image : numpy.ndarray
        The cleaned RGB pixels, as (height, width, 3) of uint8.
    mask : numpy.ndarray
        True inside the lesion. It is all False if none was found.
    hair : numpy.ndarray
        True where hair was removed.
    """

    image: NDArray[np.uint8]
    mask: NDArray[np.bool_]
    hair: NDArray[np.bool_]


def preprocess(
    image: Image,
    recipe: RecipeName = "full",
    clean: bool = True,
    size: int = 600,
    mask: Image | None = None,
    *,
    segmenter: SegmenterName | None = None,
    fast_decode: bool = False,
) -> Preprocessed:
    """Scale, clean and segment one image, to the pixels that `gpufeat.extract` describes.

    It runs on the calling thread and uses no GPU, so it suits a data loader's workers.

    Parameters
    ----------
    image : path, bytes, file, PIL image, array or tensor
        One image. If it cannot be read, an error says why.
    recipe : {"full", "kruk2015", "jaworek2016"}
        The cleaning and the segmenter.
    clean : bool
        Whether noise, hair and frame are removed.
    size : int
        The long side that the image is scaled to. 0 keeps its size.
    mask : path, bytes, file, PIL image, array or tensor, optional
        The lesion, in place of the segmenter's.
    segmenter : {"network", "contrast", "region_growing"}, optional
        What finds the lesion; by default the recipe's.
    fast_decode : bool
        Let the JPEG decoder shrink a large file, which changes the pixels.

    Returns
    -------
    Preprocessed
        With the arrays `image`, `mask` and `hair`.

    Examples
    --------
    >>> import gpufeat
    >>> from gpufeat.synthetic import draw_lesion
    >>> seen = gpufeat.preprocess(draw_lesion(0).pixels)
    >>> seen.image.shape, seen.mask.shape
    ((450, 600, 3), (450, 600))
    """
    choices = {"clean": clean, "size": size, "segmenter": segmenter, "fast_decode": fast_decode}
    settings = Settings.of(recipe, None, given_masks=mask is not None, **choices)
    (item,) = one_item_each([image], None if mask is None else [mask])
    row, sample = load_item(item, settings)
    if sample is None:
        raise GpufeatError(f"{row.path or 'The image'} cannot be used: {row.error}.")
    backend = CpuBackend()

    def pixels(planes: Planes) -> np.ndarray:
        return planes.layout.views(planes.data.T)[0].copy()

    with backend.lane():
        scene = prepare(backend, settings, [sample], with_lesions=True)
        lesion = scene.lesions.on_host()[0]
        hair = np.zeros_like(lesion) if scene.hair is None else pixels(scene.hair)[..., 0] > 0
        return Preprocessed(pixels(scene.rgb), lesion, hair)
