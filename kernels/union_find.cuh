// Lock-free union-find. A root's parent is -1, and a root is only ever linked to a smaller one.
// Paths are halved without atomics, and read through the L1 cache, which may be stale: whatever
// is seen is an ancestor, and only the compare-and-swap has to know the truth.
#pragma once
#include "common.cuh"

INLINE int find(int* parent, int node) {
    for (int above = __ldca(parent + node); above >= 0; above = __ldca(parent + node)) {
        const int further = __ldca(parent + above);
        if (further < 0) return above;
        __stwb(parent + node, further);
        node = further;
    }
    return node;
}

// True if two sets became one. The number of such calls does not depend on their order.
INLINE bool unite(int* parent, int a, int b) {
    for (;;) {
        a = find(parent, a);
        b = find(parent, b);
        if (a == b) return false;
        const int smaller = min(a, b);
        a = atomicCAS(parent + max(a, b), -1, smaller);
        if (a == -1) return true;
        b = smaller;
    }
}
