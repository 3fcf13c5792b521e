"""What a user of each peer would write. The peers' interpreter runs this, without gpufeat.

python -m bench.peer_programs PEER FOLDER OUTPUT CORES
"""

import sys
import time
from multiprocessing import Pool
from pathlib import Path
from unittest.mock import Mock

import numpy as np

_I, _J = np.mgrid[:8, :8]


def haralick(rgb):
    """The 48 values of the `glcm` family, in its order."""
    from mahotas.features.texture import cooccurence

    counts = np.zeros((3, 4, 8, 8), np.int32)
    for plane, matrices in zip(np.moveaxis(rgb >> 5, 2, 0).copy(), counts, strict=True):
        for direction, matrix in zip((0, 3, 2, 1), matrices, strict=True):
            cooccurence(plane, direction, matrix, symmetric=False)
    p = counts / counts.sum(axis=(2, 3), keepdims=True)

    def mean(values):
        return (p * values).sum(axis=(2, 3), keepdims=True)

    di, dj = _I - mean(_I), _J - mean(_J)
    spread = np.sqrt(mean(di**2) * mean(dj**2))
    correlation = np.divide(mean(di * dj), spread, np.ones_like(spread), where=spread > 1e-12)
    measures = mean((_I - _J) ** 2), correlation, mean(p), mean(1 / (1 + abs(_I - _J)))
    return np.concatenate(measures, axis=2).ravel()


def _of_file(path):
    from simplejpeg import decode_jpeg

    pixels, began = decode_jpeg(path.read_bytes()), time.process_time()
    return [*haralick(pixels), time.process_time() - began]


def mahotas(folder, output, cores):
    """Each row ends with the seconds that its values took."""
    import mahotas.features.texture  # noqa: F401  once, before the workers are forked

    with Pool(cores) as pool:
        np.savetxt(output, pool.map(_of_file, sorted(folder.iterdir())))


def cleanvision(folder, output, cores):
    from cleanvision import Imagelab

    lab = Imagelab(str(folder), verbose=False)
    lab.find_issues(n_jobs=cores, verbose=False)
    lab.issues.to_csv(output, header=False)


def imagededup(folder, output, cores):
    """By pHash, its quickest good method. It is spared the import of PyTorch for its network."""
    sys.modules["imagededup.methods.cnn"] = sys.modules["imagededup.utils.models"] = Mock()
    from imagededup.methods import PHash

    found = PHash(verbose=False).find_duplicates(
        folder, num_enc_workers=cores, num_dist_workers=cores
    )
    output.write_text("".join(f"{name},{' '.join(others)}\n" for name, others in found.items()))


if __name__ == "__main__":
    peer, folder, output, cores = sys.argv[1:]
    globals()[peer](Path(folder), Path(output), int(cores))
