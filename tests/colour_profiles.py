"""ICC profiles written from their definitions, and the arithmetic that they stand for."""

import struct

import numpy as np

D50 = (0.9642, 1.0, 0.8249)
# Rows are red, green and blue in XYZ under D50.
SRGB = ((0.43607, 0.22249, 0.01392), (0.38515, 0.71687, 0.09708), (0.14307, 0.06061, 0.7141))
P3 = ((0.51512, 0.24119, -0.00105), (0.29198, 0.69224, 0.04188), (0.1571, 0.06657, 0.78407))


def linear(values):
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def levels(light):
    light = light.clip(0, 1)
    values = np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.rint(255 * values).astype(np.uint8)


def in_p3(rgb):
    return levels(linear(rgb / 255) @ SRGB @ np.linalg.inv(P3))


def rgb_profile(primaries, points=1024, black=0.0, curve=linear):
    table = _curve(black + (1 - black) * curve(np.linspace(0, 1, points)))
    tags = {f"{name}XYZ": _xyz(xyz) for name, xyz in zip("rgb", primaries, strict=True)}
    return _profile(b"mntrRGB XYZ ", tags | {f"{name}TRC": table for name in "rgb"})


def grey_profile(gamma):
    return _profile(b"mntrGRAYXYZ ", {"kTRC": _curve(np.linspace(0, 1, 1024) ** gamma)})


def cmyk_profile():
    """Inks that only darken: L* is 100 less 30 for each of cyan, magenta and yellow."""
    corners = [
        (max(100 - 30 * (c + m + y) - 100 * k, 0), 0, 0) for c, m, y, k in np.ndindex(2, 2, 2, 2)
    ]
    lab = (np.array(corners) + np.array([0, 128, 128])) * (652.8, 256, 256)
    ramp = struct.pack(">2H", 0, 65535)
    head = b"mft2\0\0\0\0\4\3\2\0" + _fixed(np.eye(3).flat) + struct.pack(">2H", 2, 2)
    table = head + ramp * 4 + np.rint(lab).astype(">u2").tobytes() + ramp * 3
    return _profile(b"scnrCMYKLab ", {"A2B0": table})


def _fixed(numbers):
    return b"".join(struct.pack(">i", round(number * 65536)) for number in numbers)


def _xyz(numbers):
    return b"XYZ \0\0\0\0" + _fixed(numbers)


def _curve(values):
    return (
        struct.pack(">4s4xI", b"curv", len(values))
        + np.rint(values * 65535).astype(">u2").tobytes()
    )


def _profile(kind, tags):
    tags = {"wtpt": _xyz(D50), **tags}
    index, body, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for name, data in tags.items():
        index += struct.pack(">4sII", name.encode(), start + len(body), len(data))
        body += data + bytes(-len(data) % 4)
    head = struct.pack(">I4xI12s12x4s28x", start + len(body), 0x02100000, kind, b"acsp")
    return (head + _fixed(D50)).ljust(128, b"\0") + index + body
