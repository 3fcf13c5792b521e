// Lines, dots and their bearings. A thread takes a pixel; the cache serves its neighbours.
#include "common.cuh"

INLINE int value_at(const i16* values, const Image& image, int y, int x) {
    return values[clamp(y, 0, image.height - 1) * image.width + clamp(x, 0, image.width - 1)];
}

KERNEL(256) relief(const i16* plane, const i64* table, int cap, i16* out, i64 total) {
    const Image image(table, blockIdx.y);
    const i16* values = plane + image.offset;
    FOR_EACH_PIXEL(image, y, x) {
        const int centre = values[y * image.width + x];
        int line = 0, dot = cap, gap = 0, hole = cap;
        const auto axis = [&](int dy, int dx, bool is_corner = false) {
            const int one = value_at(values, image, y + dy, x + dx), other = value_at(values, image, y - dy, x - dx);
            const int below = clamp(min(one, other) - centre, 0, cap), above = clamp(centre - max(one, other), 0, cap);
            dot = min(dot, below), hole = min(hole, above);
            if (!is_corner) line = max(line, below), gap = max(gap, above);
            return below + above;
        };
        const int level = axis(0, 2) - axis(2, 0), first = axis(1, 2) - axis(2, -1), second = axis(2, 1) - axis(1, -2);
        axis(2, 2, true), axis(2, -2, true);
        i16* pixel = out + image.offset + y * image.width + x;
        pixel[0] = 8 * line, pixel[total] = 8 * dot, pixel[2 * total] = 8 * gap, pixel[3 * total] = 8 * hole;
        pixel[4 * total] = 4 * level + 2 * (first - second), pixel[5 * total] = 7 * (first + second) >> 1;
    }
}

KERNEL(256) bearings(const i16* plane, const i64* table, i16* out, i64 total) {
    const Image image(table, blockIdx.y);
    const i16* values = plane + image.offset;
    FOR_EACH_PIXEL(image, y, x) {
        const i64 dx = value_at(values, image, y, x + 1) - value_at(values, image, y, x - 1);
        const i64 dy = value_at(values, image, y + 1, x) - value_at(values, image, y - 1, x);
        const i64 square = dx || dy ? dx * dx + dy * dy : 1;
        i16* pixel = out + image.offset + y * image.width + x;
        pixel[0] = 256 * (square + dx * dx - dy * dy) / square - 256;
        pixel[total] = 256 * (square + 2 * dx * dy) / square - 256;
    }
}
