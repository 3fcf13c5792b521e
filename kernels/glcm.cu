// Co-occurrence counts. A block counts in shared memory and adds its matrices at the end.
#include "common.cuh"

// 0, 45, 90 and 135 degrees, anticlockwise from the right.
INLINE int pair_dy(int direction) { return direction ? -1 : 0; }
INLINE int pair_dx(int direction) { return direction ? 2 - direction : 1; }

// blockIdx.z is the channel.
KERNEL(256) channel_pairs(const u8* rgb, i64 total, const i64* table, int* pairs) {
    __shared__ int counters[4 * 64];
    clear_counters(counters, 4 * 64);
    const Image image(table, blockIdx.y);
    const u8* plane = rgb + blockIdx.z * total + image.offset;
    FOR_EACH_PIXEL(image, y, x) {
        const int level = plane[y * image.width + x] >> 5;
#pragma unroll
        for (int direction = 0; direction < 4; ++direction) {
            const int row = y + pair_dy(direction), column = x + pair_dx(direction);
            if (image.holds(row, column))
                atomicAdd(counters + 64 * direction + 8 * level + (plane[row * image.width + column] >> 5), 1);
        }
    }
    flush_counters(counters, 4 * 64, pairs + (3 * blockIdx.y + blockIdx.z) * 4 * 64);
}

constexpr int PAIR_CELLS = 64 * 65 / 2;

// blockIdx.z is the direction. A pair counts in the lower triangle, whichever level comes first.
KERNEL(256) masked_pairs(const u8* gray, const u8* mask, const i64* table, int* pairs) {
    __shared__ int counters[PAIR_CELLS];
    clear_counters(counters, PAIR_CELLS);
    const Image image(table, blockIdx.y);
    const int dy = pair_dy(blockIdx.z), dx = pair_dx(blockIdx.z);
    FOR_EACH_PIXEL(image, y, x) {
        const i64 p = image.offset + y * image.width + x, other = p + dy * image.width + dx;
        if (mask[p] && image.holds(y + dy, x + dx) && mask[other]) {
            const int a = gray[p] >> 2, b = gray[other] >> 2, high = max(a, b);
            atomicAdd(counters + high * (high + 1) / 2 + min(a, b), 1);
        }
    }
    flush_counters(counters, PAIR_CELLS, pairs + (4 * blockIdx.y + blockIdx.z) * PAIR_CELLS);
}
