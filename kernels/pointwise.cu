// Lab and local binary patterns. A thread takes a pixel.
#include "common.cuh"

KERNEL(256) to_lab(const u8* rgb, i64 total, const i64* table, const int* linear, const int* matrix, const int* roots,
                   int cap, i16* lab) {
    const Image image(table, blockIdx.y);
    const int* tables = linear + 3 * 256 * blockIdx.y;
    for (int p = grid_thread(); p < image.pixels(); p += grid_threads()) {
        const i64 at = image.offset + p;
        const int red = tables[rgb[at]], green = tables[256 + rgb[total + at]], blue = tables[512 + rgb[2 * total + at]];
        const auto root = [&](const int* row) { return roots[min(row[0] * red + row[1] * green + row[2] * blue + 2048 >> 12, cap)]; };
        const int x = root(matrix), y = root(matrix + 3), z = root(matrix + 6);
        lab[at] = 116 * (y - roots[0]) + 512 >> 10;
        lab[total + at] = 500 * (x - y) + 512 >> 10;
        lab[2 * total + at] = 200 * (y - z) + 512 >> 10;
    }
}

// The sign of the bilinear point between them, from differences; 13860 / 33461 is sqrt(2) - 1.
INLINE int diagonal(int corner, int sides) { return 33461 * corner + 13860 * sides >= 0; }

KERNEL(256) local_patterns(const i16* plane, const i64* table, u8* codes) {
    const Image image(table, blockIdx.y);
    const i16* values = plane + image.offset;
    FOR_EACH_PIXEL(image, y, x) {
        const auto rise = [&](int dy, int dx) {
            const int row = clamp(y + dy, 0, image.height - 1), column = clamp(x + dx, 0, image.width - 1);
            return values[row * image.width + column] - values[y * image.width + x];
        };
        const int east = rise(0, 1), north = rise(-1, 0), west = rise(0, -1), south = rise(1, 0);
        codes[image.offset + y * image.width + x] =
            (east >= 0) | diagonal(rise(-1, 1), north + east) << 1 | (north >= 0) << 2 |
            diagonal(rise(-1, -1), north + west) << 3 | (west >= 0) << 4 | diagonal(rise(1, -1), south + west) << 5 |
            (south >= 0) << 6 | diagonal(rise(1, 1), south + east) << 7;
    }
}
