// Kolmogorov-Smirnov numerators between four rings. A warp takes a centre. A ring has 56 pixels,
// so the four histograms share words, a byte each, and one scan and one comparison serve all.
#include "common.cuh"

KERNEL(256) ring_distances(const u8* gray, const i64* table, const int* rings, i64* sums) {
    __shared__ u32 histograms[8][256];
    u32* histogram = histograms[warp()];
    const Image image(table, blockIdx.y);
    const int across = (image.width - 7) / 10, centres = across * ((image.height - 7) / 10);
    int offsets[7];
#pragma unroll
    for (int k = 0; k < 7; ++k) offsets[k] = rings[2 * (32 * k + lane())] * image.width + rings[2 * (32 * k + lane()) + 1];
    for (int k = 0; k < 8; ++k) histogram[32 * k + lane()] = 0;

    int total = 0;  // lanes 0 to 5 each keep one pair of rings
    for (int centre = grid_warp(); centre < centres; centre += grid_warps()) {
        const u8* middle = gray + image.offset + (8 + centre / across * 10) * image.width + 8 + centre % across * 10;
        __syncwarp();
#pragma unroll
        for (int k = 0; k < 7; ++k) {
            // A lane owns 8 consecutive levels, stored 32 apart so that it keeps to one bank.
            const int level = middle[offsets[k]];
            atomicAdd(histogram + (level & 7) * 32 + (level >> 3), 1u << 8 * ((32 * k + lane()) / 56));
        }
        __syncwarp();
        u32 running[8], sum = 0;
#pragma unroll
        for (int k = 0; k < 8; ++k) {
            running[k] = sum += histogram[32 * k + lane()];
            histogram[32 * k + lane()] = 0;
        }
        const u32 before = warp_prefix(sum);
        u32 adjacent = 0, opposite = 0;  // pairs 12 23 34 41, and 13 24
#pragma unroll
        for (int k = 0; k < 8; ++k) {
            const u32 counts = before + running[k];
            adjacent = __vmaxu4(adjacent, __vabsdiffu4(counts, counts >> 8 | counts << 24));
            opposite = __vmaxu4(opposite, __vabsdiffu4(counts, counts >> 16 | counts << 16));
        }
        for (int step = 16; step; step >>= 1) {
            adjacent = __vmaxu4(adjacent, __shfl_xor_sync(ALL_LANES, adjacent, step));
            opposite = __vmaxu4(opposite, __shfl_xor_sync(ALL_LANES, opposite, step));
        }
        total += (lane() < 4 ? adjacent : opposite) >> 8 * (lane() & 3) & 255;
    }
    if (lane() < 6 && total) add(sums + 6 * blockIdx.y + lane(), total);
}
