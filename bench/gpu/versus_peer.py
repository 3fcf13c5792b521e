"""The 81 descriptors, family by family, against the GPU peer. Both start from host memory."""

import time
from statistics import mode

import numpy as np

from bench.gpu.peer import Peer
from bench.gpu.setup import with_failures
from gpufeat.diagnostics.timing import describe_all, images_per_second
from gpufeat.settings import RECIPES


def compare(setup):
    peer, samples = Peer(setup.emulate), setup.samples(setup.scale(128, 2))
    shape = mode(sample.pixels.shape for sample in samples)
    samples = [sample for sample in samples if sample.pixels.shape == shape]
    images, families = np.stack([sample.pixels for sample in samples]), RECIPES["kruk2015"].families
    rows, failures = {}, []
    for name, chosen in [*((family, [family]) for family in families), ("all 81", families)]:
        engine = setup.engine("kruk2015", features=chosen, clean=False)
        expected, by_batch = describe_all(engine, samples), {}
        for batch in setup.scale((1, 8, 64), (1, 2)):
            some = images[: 8 * batch]
            by_batch[batch], theirs = _timed(peer, some, chosen, batch)
            if not np.allclose(theirs, expected[: len(some)], 1e-8, 1e-11, equal_nan=True):
                failures.append(f"{name} disagrees with the peer in batches of {batch}")
        ours = images_per_second(engine, samples, setup.scale(1, 0))
        rows[name] = {"ours": ours, "peer_by_batch": by_batch}
    return with_failures({"rows": rows}, failures)


def _timed(peer, images, families, batch):
    with np.errstate(divide="ignore", invalid="ignore"):
        peer.describe(images[:batch], families)
        started = time.perf_counter()
        parts = [
            peer.describe(images[at : at + batch], families) for at in range(0, len(images), batch)
        ]
    return len(images) / (time.perf_counter() - started), np.vstack(parts)
