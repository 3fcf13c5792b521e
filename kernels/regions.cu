// The labeller. Its nodes are the runs of ones within a word, and a thread takes a word.
// `firsts` holds each word's first node within its mask, and `node_starts` each mask's first node.
#include "bit_planes.cuh"
#include "union_find.cuh"

struct Run {
    int node, strip, y, bit, length;
    u32 ones;

    INLINE int x() const { return 32 * strip + bit; }
};

template <typename Visit>
INLINE void for_each_run(const Plane& plane, const u32* bits, const int* firsts, Visit visit) {
    for (int index = grid_thread(); index < plane.words(); index += grid_threads()) {
        u32 word = bits[plane.first_word + index];
        if (!word) continue;
        const int strip = index / plane.height, y = index % plane.height;
        for (int node = firsts[plane.first_word + index]; word; ++node) {
            const u32 ones = word & ~(word + (word & -word));
            word ^= ones;
            visit(Run{node, strip, y, __ffs(ones) - 1, __popc(ones), ones});
        }
    }
}

// The node of the run that holds a bit of a word.
INLINE int node_at(const Plane& plane, const int* firsts, int strip, int y, u32 word, int bit) {
    return firsts[plane.index(strip, y)] + __popc(run_starts(word) << 31 - bit) - 1;
}

// One bit for each run of the word above that a run touches.
INLINE u32 touched_above(const Run& run, u32 above, int diagonals) {
    return run_starts(above & (diagonals ? run.ones | run.ones << 1 | run.ones >> 1 : run.ones));
}

// Most links need no atomic: a run's parent is the first run that it touches above.
KERNEL(256) point_upwards(const i64* masks, const u32* bits, const int* firsts, const i64* node_starts, int diagonals, int* parents) {
    const Plane plane(masks, blockIdx.y);
    for_each_run(plane, bits, firsts, [&](const Run run) {
        const u32 above = plane.word(bits, run.strip, run.y - 1), touched = touched_above(run, above, diagonals);
        parents[node_starts[blockIdx.y] + run.node] =
            touched ? node_at(plane, firsts, run.strip, run.y - 1, above, __ffs(touched) - 1) : -1;
    });
}

// Each run joins the others that it touches above, and those in the strip to its left.
KERNEL(256) join_runs(const i64* masks, const u32* bits, const int* firsts, const i64* node_starts, int diagonals, int* parents) {
    const Plane plane(masks, blockIdx.y);
    int* parent = parents + node_starts[blockIdx.y];
    for_each_run(plane, bits, firsts, [&](const Run run) {
        const auto join = [&](int strip, int y, u32 word, int bit) {
            unite(parent, run.node, node_at(plane, firsts, strip, y, word, bit));
        };
        const u32 above = plane.word(bits, run.strip, run.y - 1);
        for (u32 touched = touched_above(run, above, diagonals); touched &= touched - 1;)
            join(run.strip, run.y - 1, above, __ffs(touched) - 1);
        if (run.bit > 0 || run.strip == 0) return;
        const u32 left = plane.word(bits, run.strip - 1, run.y);
        const u32 upper_left = plane.word(bits, run.strip - 1, run.y - 1);
        const u32 lower_left = plane.word(bits, run.strip - 1, run.y + 1);
        if (left >> 31) {
            if (!(above & upper_left >> 31)) join(run.strip - 1, run.y, left, 31);  // else the row above did
        } else if (diagonals) {
            if (upper_left >> 31) join(run.strip - 1, run.y - 1, upper_left, 31);
            if (lower_left >> 31) join(run.strip - 1, run.y + 1, lower_left, 31);
        }
    });
}

// One region often holds most runs, and atomics on one address queue up. So a thread keeps the
// sums of one region to itself, until it meets one that looks larger.
KERNEL(256) measure_areas(const i64* masks, const u32* bits, const int* firsts, const i64* node_starts, int* parents, int* areas, int* largest) {
    const i64 start = node_starts[blockIdx.y];
    int most = 0, kept = 0, area = 0;
    const auto hand_in = [&](int root, int pixels) {
        if (pixels) most = max(most, atomicAdd(areas + start + root, pixels) + pixels);
    };
    for_each_run(Plane(masks, blockIdx.y), bits, firsts, [&](const Run run) {
        const int root = find(parents + start, run.node);
        if (root == kept) area += run.length;
        else if (run.length <= area) hand_in(root, run.length);
        else hand_in(kept, area), kept = root, area = run.length;
    });
    hand_in(kept, area);
    most = warp_max(most);
    if (lane() == 0 && most) atomicMax(largest + blockIdx.y, most);
}

// Visits the runs of the regions that could burn longest. A fire lasts at most its area, and in
// d steps covers at most (2d - 1)^2 pixels.
template <typename Visit>
INLINE void for_each_long_burner(const Plane& plane, const u32* bits, const int* firsts, i64 start, int* parents,
                                 const int* areas, int largest, Visit visit) {
    for_each_run(plane, bits, firsts, [&](const Run run) {
        const i64 root = start + find(parents + start, run.node);
        const i64 span = 2 * areas[root] - 1;
        if (span * span >= largest) visit(run, root);
    });
}

// sums: twice the sum of y, and of x, for each node.
KERNEL(256) sum_positions(const i64* masks, const u32* bits, const int* firsts, const i64* node_starts, int* parents,
                          const int* areas, const int* largest, i64* sums) {
    i64 kept = -1, down = 0, across = 0;
    const auto hand_in = [&] {
        if (kept >= 0) add(sums + 2 * kept, down), add(sums + 2 * kept + 1, across);
    };
    for_each_long_burner(Plane(masks, blockIdx.y), bits, firsts, node_starts[blockIdx.y], parents, areas,
                         largest[blockIdx.y], [&](const Run run, i64 root) {
        if (root != kept) hand_in(), kept = root, down = across = 0;
        down += 2 * run.y * run.length;
        across += (2 * run.x() + run.length - 1) * run.length;
    });
    hand_in();
}

// Turns the sums into centroids, rounded half up. A thread takes a node.
KERNEL(256) round_centroids(const int* areas, int nodes, i64* sums) {
    const int node = grid_thread();
    if (node >= nodes || !areas[node]) return;
    for (int axis = 0; axis < 2; ++axis) sums[2 * node + axis] = (sums[2 * node + axis] + areas[node]) / (2 * areas[node]);
}

// nearest: the least (distance, y, x) from each region's rounded centroid, inverted so that 0 is none.
KERNEL(256) find_centres(const i64* masks, const u32* bits, const int* firsts, const i64* node_starts, int* parents,
                         const int* areas, const int* largest, const i64* centroids, volatile u64* nearest) {
    for_each_long_burner(Plane(masks, blockIdx.y), bits, firsts, node_starts[blockIdx.y], parents, areas,
                         largest[blockIdx.y], [&](const Run run, i64 root) {
        const int centre_y = centroids[2 * root], centre_x = centroids[2 * root + 1];
        const int x = clamp(centre_x, run.x(), run.x() + run.length - 1);
        const u64 distance = (run.y - centre_y) * (run.y - centre_y) + (x - centre_x) * (x - centre_x);
        const u64 key = ~(distance << 32 | run.y << 16 | x);
        if (key > nearest[root]) atomicMax((u64*)nearest + root, key);
    });
}

// A thread takes a node.
KERNEL(256) ignite(const i64* masks, const i64* node_starts, const u64* nearest, u32* burnt) {
    const Plane plane(masks, blockIdx.y);
    for (i64 node = node_starts[blockIdx.y] + grid_thread(); node < node_starts[blockIdx.y + 1]; node += grid_threads()) {
        if (!nearest[node]) continue;
        const int y = ~nearest[node] >> 16 & 0xffff, x = ~nearest[node] & 0xffff;
        atomicOr(burnt + plane.index(x >> 5, y), 1u << (x & 31));
    }
}

KERNEL(256) sum_weights(const i64* masks, const u32* bits, const int* firsts, const i64* node_starts, int* parents,
                        const int* weights, int* sums) {
    const Plane plane(masks, blockIdx.y);
    const i64 start = node_starts[blockIdx.y];
    for_each_run(plane, bits, firsts, [&](const Run run) {
        int sum = 0;
        for (int k = 0; k < run.length; ++k) sum += weights[plane.offset + run.y * plane.width + run.x() + k];
        if (sum) atomicAdd(sums + start + find(parents + start, run.node), sum);
    });
}

// A thread takes a pixel.
KERNEL(256) spread_sums(const i64* masks, const u32* bits, const int* firsts, const i64* node_starts, int* parents,
                        const int* sums, int* out) {
    const Plane plane(masks, blockIdx.y);
    const i64 start = node_starts[blockIdx.y];
    FOR_EACH_PIXEL(plane, y, x) {
        const u32 word = bits[plane.index(x >> 5, y)];
        out[plane.offset + y * plane.width + x] =
            word >> (x & 31) & 1 ? sums[start + find(parents + start, node_at(plane, firsts, x >> 5, y, word, x & 31))] : 0;
    }
}
