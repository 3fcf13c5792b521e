// Borders of bit planes, and the boxes that they meet. A warp takes a 32 x 32 tile and folds it
// with shuffles. A larger box is counted by the first of its tiles to set its flag.
#include "bit_planes.cuh"

constexpr int BOX_LEVELS = 16;

// The pixels of the image in three rows that are not in the mask. The image's edge is no border.
INLINE u32 gaps(const Plane& plane, const u32* bits, int strip, int y) {
    if (!plane.holds(strip, y)) return 0;
    const u32* row = bits + plane.index(strip, y);
    const u32 solid = row[y > 0 ? -1 : 0] & row[0] & row[y + 1 < plane.height];
    return ~solid & ALL_LANES >> max(32 * strip + 32 - plane.width, 0);
}

// counts: for each mask the boxes at each level, then the border's sum of grey.
KERNEL(256) count_borders(const u8* gray, const i64* masks, const u32* bits, u32* flags, i64* counts) {
    const Plane plane(masks, blockIdx.y);
    i64 total = 0;  // lane k keeps column k
    for (int tile = grid_warp(); tile < plane.tiles(); tile += grid_warps()) {
        const int strip = tile / plane.bands, band = tile % plane.bands, y = 32 * band + lane();
        const u32 gap = gaps(plane, bits, strip, y);
        const u32 beside = gaps(plane, bits, strip - 1, y) >> 31 | gaps(plane, bits, strip + 1, y) << 31;
        u32 boxes = plane.word(bits, strip, y) & (gap | gap << 1 | gap >> 1 | beside);
        if (!__any_sync(ALL_LANES, boxes)) continue;

        int sum = 0;
        for (u32 rest = boxes; rest; rest &= rest - 1) sum += gray[plane.offset + y * plane.width + 32 * strip + __ffs(rest) - 1];
        sum = warp_sum(sum);
        if (lane() == BOX_LEVELS) total += sum;
#pragma unroll
        for (int level = 0; level < 5; ++level) {
            const int side = 1 << level, count = warp_sum(__popc(boxes)) >> level;  // `side` lanes hold each row
            if (lane() == level) total += count;
            boxes |= __shfl_xor_sync(ALL_LANES, boxes, side);
            boxes = (boxes | boxes >> side) & u32(0xffffffffull / ((1ull << 2 * side) - 1));
        }
        if (lane() >= 5 && lane() < BOX_LEVELS) {
            const int corner = ~0u << lane() - 5;
            u32* flag = flags + plane.first_tile + (strip & corner) * plane.bands + (band & corner);
            total += !(atomicOr(flag, 1u << lane()) >> lane() & 1);
        }
    }
    if (total) add(counts + (BOX_LEVELS + 1) * blockIdx.y + lane(), total);
}
