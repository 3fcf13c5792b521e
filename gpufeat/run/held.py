"""What a Python caller holds, as the few kinds that a run reads: bytes, PIL images and arrays."""

from typing import Any

import numpy as np
from PIL import Image

from gpufeat.errors import GpufeatError
from gpufeat.io.images import check_array, on_host

_CUDA_DEVICES = (2, 13)  # DLPack's numbers for device and managed memory
_MOST_CHANNELS = 4
_BYTES: Any = bytes | bytearray | memoryview | np.void  # h5py gives the last


def is_array(thing: Any) -> bool:
    on_device = hasattr(thing, "__cuda_array_interface__") and hasattr(thing, "get")
    return on_device or (isinstance(thing, np.ndarray) and thing.dtype.kind in "biuf")


def is_one_file(thing: Any) -> bool:
    return isinstance(thing, _BYTES | Image.Image) or hasattr(thing, "read")


def from_tensor(thing: Any, role: str) -> Any:
    """A DLPack tensor as an array with its channels last. Anything else is left as it is."""
    if is_array(thing) or isinstance(thing, np.ndarray) or not hasattr(thing, "__dlpack__"):
        return thing
    if not hasattr(thing, "shape"):  # such as an Arrow array of paths
        return thing
    try:
        if thing.__dlpack_device__()[0] in _CUDA_DEVICES:
            import cupy as xp
        else:
            xp = np
        array = xp.from_dlpack(thing)
    except (ImportError, BufferError, RuntimeError, TypeError, ValueError) as error:
        raise GpufeatError(
            f"A tensor cannot be read ({error}). Pass it as uint8 on the CPU, as "
            "`tensor.detach().cpu()` gives it."
        ) from error
    # No image is as narrow as four pixels, so the short axis holds the channels.
    stacked_masks = role == "mask" and array.ndim == 3
    if array.ndim > 2 and array.shape[-3] <= _MOST_CHANNELS < array.shape[-1] and not stacked_masks:
        array = xp.moveaxis(array, -3, -1)
    return array if xp is np else xp.ascontiguousarray(array)


def taken(thing: Any, role: str, name: str) -> Any:
    """Turn an image or mask into bytes, a PIL image or an array. Errors call it `name`."""
    if isinstance(thing, Image.Image):
        try:
            thing.load()  # here, since it is not safe on several threads
        except Exception as error:
            raise GpufeatError(f"{name} cannot be decoded: {error}.") from error
        return thing
    if hasattr(thing, "read"):
        thing = _content(thing, name)
    if isinstance(thing, _BYTES):
        return bytes(thing)
    array = from_tensor(thing, "image")
    if not is_array(array):
        raise GpufeatError(
            f"{name} is of type {type(thing).__name__}. Pass a path, a file's bytes, an open file, "
            "a PIL image, an array or a tensor."
        )
    if len(array.shape) == 1 and array.dtype == np.uint8:  # as `np.fromfile` reads a file
        return on_host(array).tobytes()
    array = array if role == "image" and array.dtype == np.uint8 else on_host(array)
    check_array(array, name, any_numbers=role == "mask")
    return array


def _content(file: Any, name: str) -> bytes:
    """Read an open file from its start, as Pillow would."""
    try:
        if hasattr(file, "seekable") and file.seekable():
            file.seek(0)
        data = file.read()
    except (OSError, ValueError) as error:
        raise GpufeatError(f'{name} cannot be read ({error}). Open it with "rb".') from error
    if isinstance(data, str):
        raise GpufeatError(f'{name} is open as text. Open it with "rb".')
    return data
