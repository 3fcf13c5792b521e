// The number of regions at all 256 thresholds. Pixels are ordered by value, then by position.
// One with no higher neighbour is a peak, where a region is born. One whose higher neighbours form
// several groups is a pass, and links them. All others only point uphill. So only the links are
// sorted by level, and one block for each image and side merges them, a level at a time.
//
// Side 0 is "above" and side 1 "below". Counters are (images, 2, 256); parents are (2, total).
#include "union_find.cuh"

// Neighbours are bits 0 to 7, anticlockwise from the right: even bits share a side.
INLINE int neighbour_dy(int bit) { return (0x22210001 >> 4 * bit & 3) - 1; }
INLINE int neighbour_dx(int bit) { return (0x21000122 >> 4 * bit & 3) - 1; }
INLINE int neighbour(int bit, int width) { return neighbour_dy(bit) * width + neighbour_dx(bit); }

INLINE u32 neighbours_inside(const Image& image, int y, int x) {
    return 255 & ~((x + 1 == image.width ? 0x83 : 0) | (y == 0 ? 0x0e : 0) | (x == 0 ? 0x38 : 0) |
                   (y + 1 == image.height ? 0xe0 : 0));
}

// A bit just before each connected group of neighbours (Yokoi's connectivity number).
INLINE u32 groups_of(u32 higher) { return ~higher & (higher >> 1 | higher >> 2 | higher << 6) & 0x55; }

// counts: the peaks, then the links.
KERNEL(256) point_uphill(const u8* gray, i64 total, const i64* table, u8* comparisons, int* parents, int* counts) {
    __shared__ int counters[4 * 256];
    clear_counters(counters, 4 * 256);
    const Image image(table, blockIdx.y);
    const u8* plane = gray + image.offset;
    FOR_EACH_PIXEL(image, y, x) {
        const int p = y * image.width + x, value = plane[p];
        const u32 inside = neighbours_inside(image, y, x);
        u32 higher = 0;
        int highest = 0, lowest = 1 << 16;  // pointing at these keeps the walks short
#pragma unroll
        for (int bit = 0; bit < 8; ++bit) {
            if (!(inside >> bit & 1)) continue;
            const bool earlier = bit >= 1 && bit <= 4;  // of two equal pixels it is the higher
            const int rank = 2 * plane[p + neighbour(bit, image.width)] + earlier;
            higher |= u32(rank > 2 * value) << bit;
            highest = max(highest, 8 * rank + bit), lowest = min(lowest, 8 * rank + bit);
        }
        comparisons[image.offset + p] = higher;
#pragma unroll
        for (int side = 0; side < 2; ++side) {
            const u32 beyond = side ? higher ^ inside : higher;
            parents[side * total + image.offset + p] = beyond ? p + neighbour((side ? lowest : highest) & 7, image.width) : -1;
            const int links = __popc(groups_of(beyond)) - 1;
            if (!beyond || links > 0) atomicAdd(counters + (beyond ? 512 : 0) + 256 * side + value, max(links, 1));
        }
    }
    flush_counters(counters, 4 * 256, counts + 4 * 256 * blockIdx.y);
}

// A counting sort: each level's cursor starts at its first link. Links are pairs of pixels.
KERNEL(256) list_links(const u8* gray, const i64* table, const u8* comparisons, int* cursors, int* links) {
    const Image image(table, blockIdx.y);
    FOR_EACH_PIXEL(image, y, x) {
        const int p = y * image.width + x;
        const u32 higher = comparisons[image.offset + p];
#pragma unroll
        for (int side = 0; side < 2; ++side) {
            const u32 beyond = side ? higher ^ neighbours_inside(image, y, x) : higher;
            u32 groups = groups_of(beyond);
            if (!(groups & groups - 1)) continue;
            const auto next_group = [&] {
                const int bit = __ffs(groups);
                groups &= groups - 1;
                return p + neighbour(bit + 1 - (beyond >> bit & 1) & 7, image.width);
            };
            const int first = next_group();
            int* cursor = cursors + 512 * blockIdx.y + 256 * side + gray[image.offset + p];
            for (i64 slot = atomicAdd(cursor, __popc(groups)); groups; ++slot) {
                links[2 * slot] = first;
                links[2 * slot + 1] = next_group();
            }
        }
    }
}

// The long walks uphill happen here, all at once, and not in the serial loop over levels.
// blockIdx.z is the side.
KERNEL(256) climb_to_peaks(i64 total, const i64* table, const int* starts, int* parents, int* links) {
    int* parent = parents + blockIdx.z * total + Image(table, blockIdx.y).offset;
    const int* start = starts + 512 * blockIdx.y + 256 * blockIdx.z;
    for (i64 end = 2ll * start[0] + grid_thread(); end < 2ll * start[256]; end += grid_threads())
        links[end] = find(parent, links[end]);
}

KERNEL(256) merge_levels(i64 total, const i64* table, const int* starts, int* parents, const int* links, int* merges) {
    __shared__ int merged[256];
    clear_counters(merged, 256);
    int* parent = parents + blockIdx.z * total + Image(table, blockIdx.y).offset;
    const int first = 512 * blockIdx.y + 256 * blockIdx.z;
    for (int turn = 0; turn < 256; ++turn) {
        const int level = blockIdx.z ? turn : 255 - turn;
        const int start = starts[first + level], stop = starts[first + level + 1];
        if (start == stop) continue;
        int count = 0;
        for (i64 slot = start + threadIdx.x; slot < stop; slot += blockDim.x)
            count += unite(parent, links[2 * slot], links[2 * slot + 1]);
        if (count) atomicAdd(merged + level, count);
        __syncthreads();
    }
    merges[first + threadIdx.x] = merged[threadIdx.x];
}
