"""The 81 descriptors, family by family, against the GPU peer. Both start from host memory."""

import time

import numpy as np

from bench.gpu.peer import Peer
from gpufeat.diagnostics.timing import describe_all, images_per_second
from gpufeat.settings import RECIPES


def compare(setup):
    peer, samples = Peer(setup.emulate), setup.samples()
    families = RECIPES["kruk2015"].families
    results = {}
    for name, chosen in [*((family, [family]) for family in families), ("all 81", families)]:

        def describe(sample, chosen=chosen):
            rgb, gray = peer.upload(sample.pixels)
            return [value for family in chosen for value in getattr(peer, family)(rgb, gray)]

        some = samples[:: setup.scale(8, 1)]
        describe(some[0])
        started = time.perf_counter()
        theirs = [describe(sample) for sample in some]
        rate = len(some) / (time.perf_counter() - started)
        engine = setup.engine("kruk2015", features=chosen, clean=False)
        results[name] = {
            "peer": rate,
            "ours": images_per_second(engine, some, setup.scale(1, 0)),
            "agree": bool(np.allclose(describe_all(engine, some), theirs, 1e-8, 1e-11)),
        }
    return results
