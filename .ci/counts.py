"""Extract the images with every recipe, and save the tables and all that the backend counted.

With --compare, the exit status is 1 unless every count is equal to that of an earlier run on
another machine, and the tables agree to rounding.
"""

import argparse
import platform
import sys
from collections import defaultdict

import numpy as np

import gpufeat
from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.backends.pending import Pending
from gpufeat.backends.planes import Planes
from gpufeat.settings import RECIPES

# These pass on whole buffers, with the unset pixels between the images, and count nothing.
NOT_OPERATIONS = {"lane", "to_device", "to_host", "constant", "table", "evaluate"}
results = defaultdict(list)


def arrays_in(result):
    if isinstance(result, Pending):
        return arrays_in(result.result())
    if isinstance(result, Planes):  # what lies between the images has no meaning
        return result.layout.views(result.data.T)
    if isinstance(result, tuple | list):
        return [array for part in result for array in arrays_in(part)]
    return [np.asarray(result)]


def recording(name, operation):
    def record(*arguments, **options):
        result = operation(*arguments, **options)
        if result is not None:  # what an operation changes in place shows in the later counts
            results[name] += [array.flatten() for array in arrays_in(result)]
        return result

    return record


def record_operations():
    for name, operation in list(vars(CpuBackend).items()):
        if isinstance(operation, staticmethod) and name not in NOT_OPERATIONS:
            setattr(CpuBackend, name, staticmethod(recording(name, operation)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output")
    parser.add_argument("images", nargs="+")
    parser.add_argument("--compare", metavar="EARLIER_OUTPUT")
    arguments = parser.parse_args()
    record_operations()
    found = {}
    for recipe in RECIPES:
        # One image at a time, since the size of a batch depends on the machine's speed.
        for number, image in enumerate(arguments.images):
            table = gpufeat.extract(image, recipe, backend="cpu", workers=1)
            assert list(table["status"]) == ["ok"], image
            values = table.drop(columns=table.attrs["gpufeat"]["roles"]["identity"])
            found[f"table {recipe} {number}"] = values.to_numpy(float).ravel()
            found |= {f"{name} {recipe} {number}": np.hstack(a) for name, a in results.items()}
            results.clear()
    np.savez_compressed(arguments.output, **found)
    if arguments.compare:
        sys.exit(not agrees(found, np.load(arguments.compare)))


def agrees(found, expected):
    assert set(found) == set(expected), set(found) ^ set(expected)
    tables = [key for key in found if key.startswith("table ")]
    counts = [key for key in found if key not in tables]
    wrong = [key for key in counts if not np.array_equal(found[key], expected[key])]
    wrong += [
        key for key in tables if not np.allclose(found[key], expected[key], 1e-9, 1e-12, True)
    ]
    ours, theirs = (np.hstack([side[key] for key in tables]) for side in (found, expected))
    print(
        f"{platform.system()} on {platform.machine()}: compared "
        f"{sum(found[key].size for key in counts):,} results of "
        f"{len({key.split()[0] for key in counts})} operations, and {ours.size:,} values of "
        f"tables, of which {np.isclose(ours, theirs, 0, 0, True).sum():,} are equal in every bit."
    )
    print(f"These differ: {', '.join(wrong)}" if wrong else "The counts and the tables agree.")
    return not wrong


if __name__ == "__main__":
    main()
