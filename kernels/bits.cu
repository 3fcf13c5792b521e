// Cuts masks from a grey plane. A warp takes a 32 x 32 tile and turns it into eight words a row,
// one for each bit of grey. Every mask of that image is then a few logic operations a row.
#include "bit_planes.cuh"

// Lane k gets bit k of every lane.
INLINE u32 transposed(u32 word) {
#pragma unroll
    for (int side = 16; side; side >>= 1) {
        const u32 low = ALL_LANES / ((1u << side) + 1), other = __shfl_xor_sync(ALL_LANES, word, side);
        word = lane() & side ? word & ~low | other >> side & low : word & low | other << side & ~low;
    }
    return word;
}

INLINE u32 at_least(const u32 (&slices)[8], int level) {
    u32 word = ALL_LANES;
#pragma unroll
    for (int bit = 0; bit < 8; ++bit) word = level >> bit & 1 ? word & slices[bit] : word | slices[bit];
    return level < 256 ? word : 0;
}

// blockIdx.y is an image, whose masks begin at first_masks. Also numbers each mask's runs.
KERNEL(256) threshold(const u8* gray, const i64* masks, const int* first_masks, u32* bits, int* firsts, int* run_counts) {
    const int first_mask = first_masks[blockIdx.y], stop_mask = first_masks[blockIdx.y + 1];
    const Plane image(masks, first_mask);
    for (int tile = grid_warp(); tile < image.tiles(); tile += grid_warps()) {
        const int strip = tile % image.strips, top = tile / image.strips * 32, x = 32 * strip + lane();
        const u8* column = gray + image.offset + top * image.width + x;
        const int rows = x < image.width ? image.height - top : 0;
        u32 slices[8] = {};
#pragma unroll
        for (int row = 0; row < 8; ++row) {
            u32 four = 0;
#pragma unroll
            for (int shift = 0; shift < 32; shift += 8)
                if (row + shift < rows) four |= u32(column[(row + shift) * image.width]) << shift;
#pragma unroll
            for (int bit = 0; bit < 8; ++bit) slices[bit] |= (four >> bit & 0x01010101) << row;
        }
#pragma unroll
        for (int bit = 0; bit < 8; ++bit) slices[bit] = transposed(slices[bit]);
        const bool in_image = top + lane() < image.height;
        const u32 inside = in_image ? ALL_LANES >> max(32 * strip + 32 - image.width, 0) : 0;

        for (int mask = first_mask; mask < stop_mask; ++mask) {
            const Plane plane(masks, mask);
            const u32 word = inside & at_least(slices, plane.low) & ~at_least(slices, plane.high + 1);
            const int runs = __popc(run_starts(word)), before = warp_prefix(runs);
            int first = 0;
            if (lane() == 31 && before + runs) first = atomicAdd(run_counts + mask, before + runs);
            first = __shfl_sync(ALL_LANES, first, 31);
            if (in_image) {
                bits[plane.index(strip, top + lane())] = word;
                firsts[plane.index(strip, top + lane())] = first + before;
            }
        }
    }
}
