// Grey, filters and painting. A thread takes a pixel; the cache serves its neighbours.
#include "common.cuh"

KERNEL(256) to_gray(const u8* rgb, int quads, u8* gray) {
    const int quad = grid_thread();
    if (quad >= quads) return;
    const u32* source = (const u32*)rgb + quad;
    const u32 red = source[0], green = source[quads], blue = source[2ll * quads];
    u32 word = 0;
    for (int shift = 0; shift < 32; shift += 8) {
        const u32 sum = 299 * (red >> shift & 255) + 587 * (green >> shift & 255) + 114 * (blue >> shift & 255);
        word |= (sum + 500) / 1000 << shift;
    }
    ((u32*)gray)[quad] = word;
}

INLINE int middle(int a, int b, int c) { return max(min(a, b), min(max(a, b), c)); }

// Of three sorted columns, the median is the middle of the largest least, the middle middle and
// the least largest. blockIdx.z is the channel.
KERNEL(256) median3(const u8* planes, i64 total, const i64* table, u8* out) {
    const Image image(table, blockIdx.y);
    const i64 start = blockIdx.z * total + image.offset;
    FOR_EACH_PIXEL(image, y, x) {
        const u8* row = planes + start + y * image.width;
        const u8* above = y > 0 ? row - image.width : row;
        const u8* below = y + 1 < image.height ? row + image.width : row;
        int least = 0, largest = 255, middles[3];
#pragma unroll
        for (int k = 0; k < 3; ++k) {
            const int column = clamp(x + k - 1, 0, image.width - 1);
            const int a = above[column], b = row[column], c = below[column];
            least = max(least, min(a, min(b, c)));
            largest = min(largest, max(a, max(b, c)));
            middles[k] = middle(a, b, c);
        }
        out[start + y * image.width + x] = middle(least, middle(middles[0], middles[1], middles[2]), largest);
    }
}

// The maximum over a square of taps. With flip = 255 it is the minimum. A tap outside the image
// moves to the middle row or column, where it repeats another.
template <int RADIUS>
INLINE void square_maximum(const u8* source, const Image& image, int step, int flip, u8* out) {
    FOR_EACH_PIXEL(image, y, x) {
        int best = 0;
#pragma unroll
        for (int dy = -RADIUS; dy <= RADIUS; ++dy) {
            const u8* row = source + (u32(y + dy * step) < u32(image.height) ? y + dy * step : y) * image.width;
#pragma unroll
            for (int dx = -RADIUS; dx <= RADIUS; ++dx)
                best = max(best, row[u32(x + dx * step) < u32(image.width) ? x + dx * step : x] ^ flip);
        }
        out[y * image.width + x] = best ^ flip;
    }
}

// The radius is 1 or 2.
KERNEL(256) extreme(const u8* plane, const i64* table, int radius, const int* steps, int flip, u8* out) {
    const Image image(table, blockIdx.y);
    if (radius == 1) square_maximum<1>(plane + image.offset, image, steps[blockIdx.y], flip, out + image.offset);
    if (radius == 2) square_maximum<2>(plane + image.offset, image, steps[blockIdx.y], flip, out + image.offset);
}

KERNEL(256) paint(u8* rgb, i64 total, const u8* where, const i64* table, const int* colours) {
    const Image image(table, blockIdx.y);
    for (int p = grid_thread(); p < image.pixels(); p += grid_threads())
        if (where[image.offset + p])
            for (int channel = 0; channel < 3; ++channel)
                rgb[channel * total + image.offset + p] = colours[3 * blockIdx.y + channel];
}
