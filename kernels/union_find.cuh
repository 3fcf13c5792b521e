// Lock-free union-find. A root's parent is -1, and a root is only ever linked to a smaller one.
// Paths are halved without atomics: whatever is written or read is an ancestor.
#pragma once
#include "common.cuh"

INLINE int find(volatile int* parent, int node) {
    for (int above = parent[node]; above >= 0; above = parent[node]) {
        const int further = parent[above];
        if (further < 0) return above;
        parent[node] = further;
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
        if (atomicCAS(parent + max(a, b), -1, min(a, b)) == -1) return true;
    }
}
