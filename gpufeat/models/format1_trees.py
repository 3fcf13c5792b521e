"""The trees of format 1 models, which are checkpoints of Treelite 4.

Treelite's own reader crashes or hangs on some damaged ones, and on macOS needs Homebrew's libomp.
"""

import numpy as np

from gpufeat.learn.trees import Trees

_FLOATS = {2: "f4", 3: "f8"}
# Each field's type, with brackets for an array, and its name if we use it.
_HEADER = "i4 u1 u1 i4 [i4] [i4] [i4] [i4] [u1] f4 f4 [f8] [u1] i4"
_TREE = (
    "i4 u1 [u1] [i4]:cleft [i4]:cright [i4]:split_index [u1] [{1}]:leaf_value [{0}]:threshold "
    "[u1]:cmp [u1] [{1}]:leaf_vector [u8] [u8]:leaf_vector_end [u4] [u8] [u8] "
    "[u8] [u1] [f8] [u1] [f8] [u1] i4 i4"
)


def read_trees(checkpoint: bytes) -> Trees:
    at = 0

    def take(kind: str, count: int = 1) -> np.ndarray:
        nonlocal at
        values = np.frombuffer(checkpoint, f"<{kind}", count, at)  # refuses to pass the end
        at += values.nbytes
        return values

    def fields(layout: str) -> dict[str, np.ndarray]:
        return {
            name: take(kind[1:-1], take("u8").item()) if kind[0] == "[" else take(kind)
            for kind, _, name in (field.partition(":") for field in layout.split())
        }

    major, types, count = take("i4", 3)[0], take("u1", 2), take("u8").item()
    fields(_HEADER)
    layout = _TREE.format(*(_FLOATS[code] for code in types))
    trees = [fields(layout) for _ in range(count)]
    if major != 4 or at != len(checkpoint):
        raise ValueError("its trees are no checkpoint of Treelite 4")
    return Trees.from_treelite_fields(tree.__getitem__ for tree in trees)
