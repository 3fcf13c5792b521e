"""How alike two patches are, once one is turned, mirrored and nudged onto the other."""

import numpy as np
from numpy.typing import NDArray

from gpufeat.io.fingerprints import ACROSS, DISC, DOWN, SAMPLES, SIDE, unpack
from gpufeat.jit import compiled

Patches = NDArray[np.uint8]  # (n, PATCH_BYTES)
Pairs = NDArray[np.int64]  # (n, 2)
Floats = NDArray[np.float32]

RINGS, HARMONICS, ANGLES = 8, 12, 72
STRIDE = 1.5  # of the nudging; noise flattens slopes, so steps are lengthened
HOPELESS = (0.0, 0.3, 0.35, 0.38, 0.4)  # correlations at which it is given up, round by round
SETTLED = 0.003  # a round that gains less is the last
LAGS = 4  # of the autocorrelations
USUAL_FREEDOM = 190.0  # a pair with this many independent samples has its correlation as similarity
SURE = 0.95  # a higher correlation says no more, so a plain pattern never matches
CHUNK = 4096

_X, _Y = ACROSS[DISC].astype(np.float32), DOWN[DISC].astype(np.float32)
_RADIUS, _ANGLE = np.hypot(_X, _Y), np.arctan2(_Y, _X)
_BY_RING = np.argsort(_RADIUS, kind="stable").astype(np.uint64)
_RING_STARTS = np.searchsorted(np.sort(_RADIUS), np.arange(SIDE // 2 + 1))
_WIDE = SIDE + 2 * LAGS  # of a patch laid out as a square, with 0 around it
_MIDDLE = (_WIDE - 1) / 2
_PLACE = ((_Y + _MIDDLE) * _WIDE + _X + _MIDDLE).astype(np.uint64)
_TURNS = np.arange(ANGLES) * 2 * np.pi / ANGLES
_WAVES = np.stack([f(np.outer(np.arange(HARMONICS), _TURNS)) for f in (np.cos, np.sin)])
_WAVES = _WAVES.astype(np.float32)


def _ring_waves() -> Floats:
    spacing = SIDE / 2 / (RINGS + 0.5)
    rings = np.exp(-(((_RADIUS[:, None] / spacing - np.arange(1, RINGS + 1)) / 0.9) ** 2))
    rings /= np.linalg.norm(rings, axis=0)
    turns = _ANGLE[:, None] * np.arange(HARMONICS)
    waves = np.stack([np.cos(turns), np.sin(turns)], axis=1)
    return np.rint(256 * waves[:, :, None] * rings[:, None, :, None]).astype(np.float32)


def harmonics(patches: Patches) -> NDArray[np.int8]:
    """(n, 2, RINGS, HARMONICS): the cosine and sine of each wave around each ring.

    The sums are of small whole numbers, so they are exact in any order.
    """
    waves = _ring_waves().reshape(SAMPLES, -1)
    out = np.empty((len(patches), waves.shape[1]), np.int8)
    for start in range(0, len(patches), CHUNK):
        sums = unpack(patches[start : start + CHUNK]).astype(np.float32) @ waves
        out[start : start + CHUNK] = np.clip(np.rint(sums / 16), -127, 127)
    return out.reshape(-1, 2, RINGS, HARMONICS)


@compiled
def best_turns(waves: NDArray[np.int8], pairs: Pairs) -> tuple[Floats, NDArray[np.int64]]:
    """Each pair's best correlation, and its turn, which has ANGLES added if it is mirrored."""
    scores, turns = np.zeros(len(pairs), np.float32), np.zeros(len(pairs), np.int64)
    plain, mirrored = np.empty(ANGLES, np.float32), np.empty(ANGLES, np.float32)
    for pair in range(len(pairs)):
        a, b = waves[pairs[pair, 0]], waves[pairs[pair, 1]]
        plain[:] = mirrored[:] = 0
        aa = bb = 1
        for k in range(1, HARMONICS):
            cc = ss = cs = sc = 0
            for ring in range(RINGS):
                ac, as_, bc, bs = a[0, ring, k], a[1, ring, k], b[0, ring, k], b[1, ring, k]
                cc, ss, cs, sc = cc + ac * bc, ss + as_ * bs, cs + ac * bs, sc + as_ * bc
                aa, bb = aa + ac * ac + as_ * as_, bb + bc * bc + bs * bs
            for turn in range(ANGLES):
                cos, sin = _WAVES[0, k, turn], _WAVES[1, k, turn]
                plain[turn] += np.float32(cc + ss) * cos + np.float32(cs - sc) * sin
                mirrored[turn] += np.float32(cc - ss) * cos + np.float32(cs + sc) * sin
        for turn in range(ANGLES):
            if plain[turn] > scores[pair]:
                scores[pair], turns[pair] = plain[turn], turn
            if mirrored[turn] > scores[pair]:
                scores[pair], turns[pair] = mirrored[turn], ANGLES + turn
        scores[pair] /= np.sqrt(aa * bb)
    return scores, turns


def similarities(patches: Patches, pairs: Pairs, turns: NDArray[np.int64]) -> Floats:
    """Correlations after alignment, lowered where few of the samples are independent."""
    out = np.empty(len(pairs), np.float32)
    for start in range(0, len(pairs), CHUNK):
        rows = slice(start, start + CHUNK)
        _similarities(*(unpack(patches[end]) for end in pairs[rows].T), turns[rows], out[rows])
    return out


@compiled
def _similarities(
    firsts: NDArray[np.int8], seconds: NDArray[np.int8], turns: NDArray[np.int64], out: Floats
) -> None:
    squares = np.zeros((3, _WIDE * _WIDE), np.float32)
    fixed, moving, moved = squares[0], squares[1], squares[2]
    for pair in range(len(out)):
        _lay_out(firsts[pair], fixed)
        _lay_out(seconds[pair], moving)
        correlation = _align(fixed, moving, turns[pair], moved)
        out[pair] = 0
        if correlation > HOPELESS[-1]:
            weight = np.sqrt(_freedom(fixed, moved) / USUAL_FREEDOM)
            out[pair] = np.tanh(np.arctanh(min(correlation, SURE)) * weight)


@compiled
def _lay_out(samples: NDArray[np.int8], square: Floats) -> None:
    """Less each ring's mean: a dark disc with a light rim is what all lesions share."""
    for ring in range(len(_RING_STARTS) - 1):
        members = _BY_RING[_RING_STARTS[ring] : _RING_STARTS[ring + 1]]
        total = count = 0
        for k in members:
            total, count = total + samples[k], count + abs(samples[k])
        mean = np.float32(total / max(count, 1))
        for k in members:
            square[_PLACE[k]] = np.float32(samples[k]) - np.float32(abs(samples[k])) * mean


@compiled
def _sample(square: Floats, mapping: Floats, out: Floats) -> None:
    """Bilinearly, where a (2, 3) affine map takes the disc's points."""
    last, zero = np.float32(_WIDE - 2), np.float32(0)
    one, row = np.uint32(1), np.uint32(_WIDE)
    xx, xy, x0, yx, yy, y0 = mapping.ravel()
    for k in range(SAMPLES):
        u = min(max(xx * _X[k] + xy * _Y[k] + x0, zero), last)
        v = min(max(yx * _X[k] + yy * _Y[k] + y0, zero), last)
        left, top = np.uint32(u), np.uint32(v)
        at, right = top * row + left, u - np.float32(left)
        upper = square[at] + (square[at + one] - square[at]) * right
        lower = square[at + row] + (square[at + row + one] - square[at + row]) * right
        out[k] = upper + (lower - upper) * (v - np.float32(top))


@compiled
def _align(fixed: Floats, moving: Floats, turn: int, moved: Floats) -> float:
    """Lucas and Kanade's search for the affine map. Leaves the result in `moved`."""
    cos, sin = np.cos(_TURNS[turn % ANGLES]), np.sin(_TURNS[turn % ANGLES])
    mirror = -1.0 if turn >= ANGLES else 1.0
    mapping = np.array([[cos, -sin * mirror, _MIDDLE], [sin, cos * mirror, _MIDDLE]], np.float32)
    # How each of the map's six numbers would change each sample; then the samples themselves.
    slopes, b = np.empty((7, SAMPLES), np.float32), np.empty(SAMPLES, np.float32)
    one, row, a = np.uint64(1), np.uint64(_WIDE), slopes[6]
    for k in range(SAMPLES):
        at = _PLACE[k]
        across, down = fixed[at + one] - fixed[at - one], fixed[at + row] - fixed[at - row]
        slopes[0, k], slopes[1, k], slopes[2, k] = across * _X[k], across * _Y[k], across
        slopes[3, k], slopes[4, k], slopes[5, k] = down * _X[k], down * _Y[k], down
        a[k] = fixed[at]
    # Slopes point every way alike, so the six are taken as independent.
    gains = np.array([2 * STRIDE / (np.dot(slopes[k], slopes[k]) + 1e-9) for k in range(6)])
    own, correlation = np.dot(slopes, a), 0.0
    for hopeless in HOPELESS:
        _sample(moving, mapping, b)
        shared, before = np.dot(slopes, b), correlation
        correlation = shared[6] / np.sqrt(own[6] * np.dot(b, b) + 1e-9)
        if not max(hopeless, before + SETTLED) < correlation < SURE:
            break
        for line in mapping:
            x, y = line[0], line[1]
            for k in range(3):
                line[k] += x * gains[k] * (own[k] - shared[k])
                line[k] += y * gains[k + 3] * (own[k + 3] - shared[k + 3])
    for k in range(SAMPLES):
        moved[_PLACE[k]] = b[k]
    return correlation


@compiled
def _freedom(a: Floats, b: Floats) -> float:
    """The number of independent samples behind a correlation, by Bartlett's formula."""
    first, last = LAGS * _WIDE, (LAGS + SIDE) * _WIDE - LAGS
    aa, bb = np.dot(a, a), np.dot(b, b)
    shared = 1.0
    for down in range(LAGS + 1):
        for across in range(-LAGS if down else 1, LAGS + 1):
            lag = down * _WIDE + across
            own = np.dot(a[first:last], a[first + lag : last + lag]) / aa
            shared += 2 * own * np.dot(b[first:last], b[first + lag : last + lag]) / bb
    both = 0.0
    for at in _PLACE:
        both += (a[at] != 0) | (b[at] != 0)
    return both / max(shared, 1.0)
