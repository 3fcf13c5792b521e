"""The benchmark's parts, their stages, and the seconds that each stage may take."""

from functools import partial

from bench.gpu import checks, equality, files, kernels, nvjpeg, rates

# Every part begins by compiling, for which a fresh machine needs much of this time.
WARM_UP = {"warm_up": (equality.warm_up, 160)}
PARTS = {
    "equality": {
        "tests": (checks.gpu_tests, 140),
        "decoder": (checks.decoder, 90),
        "tables": (equality.tables, 90),
        "small_pool": (equality.small_pool, 50),
        "dask": (equality.dask_worker, 50),
    },
    "sanitizers": {"sanitizers": (checks.sanitizers, 420)},
    "files": {
        "gpu_files": (partial(files.rates, "cuda", None), 105),
        "gpu_files_4_cores": (partial(files.rates, "cuda", 4), 105),
        "host_decoding": (partial(files.with_host_decoding, None), 105),
        "host_decoding_4_cores": (partial(files.with_host_decoding, 4), 105),
    },
    "cpu": {
        "cpu_files": (partial(files.rates, "cpu", None), 130),
        "cpu_files_1_core": (partial(files.rates, "cpu", 1), 70),
    },
    "peers": {"nvjpeg": (nvjpeg.compare, 180)},
    "profile": {
        "kernels": (kernels.profile, 110),
        "decoded": (rates.decoded, 110),
        "scaling": (rates.scaling, 200),
    },
}
STAGES = WARM_UP | {name: stage for part in PARTS.values() for name, stage in part.items()}
