// Rings that follow a mask's border, cut into sectors. The exact distance is found in two passes:
// along each column, then along the row, no further than the outermost ring.
#include "common.cuh"

constexpr int FAR = 32767, RINGS = 8, SECTORS = 8, NO_ZONE = 255;

// gaps: the distance up or down to the nearest pixel across the border. A thread takes a column.
KERNEL(256) column_gaps(const u8* masks, const i64* table, i16* gaps) {
    const Image image(table, blockIdx.y);
    for (int x = grid_thread(); x < image.width; x += grid_threads()) {
        const u8* mask = masks + image.offset + x;
        i16* column = gaps + image.offset + x;
        for (int y = 0, gap = FAR, last = mask[0]; y < image.height; last = mask[y++ * image.width])
            column[y * image.width] = gap = mask[y * image.width] != last ? 1 : min(gap + 1, FAR);
        for (int y = image.height - 2, gap = FAR; y >= 0; --y) {
            gap = mask[y * image.width] != mask[(y + 1) * image.width] ? 1 : gap + 1;
            column[y * image.width] = gap = min(gap, int(column[y * image.width]));
        }
    }
}

KERNEL(256) number_zones(const u8* masks, const i16* gaps, const u8* excluded, const i64* table, const int* all_edges,
                         const i64* all_axes, u8* zones) {
    const Image image(table, blockIdx.y);
    const int* edges = all_edges + (RINGS - 1) * blockIdx.y;
    const i64* axes = all_axes + 6 * blockIdx.y;
    FOR_EACH_PIXEL(image, y, x) {
        const i64 at = image.offset + y * image.width + x;
        const int inside = masks[at];
        int nearest = min(gaps[at] * gaps[at], 1 + (inside ? -edges[0] : edges[RINGS - 2]));
        for (int dx = 1; dx * dx < nearest; ++dx) {
            const auto look = [&](i64 other) {
                nearest = min(nearest, dx * dx + (masks[other] == inside ? gaps[other] * gaps[other] : 0));
            };
            if (dx <= x) look(at - dx);
            if (x + dx < image.width) look(at + dx);
        }
        int ring = 0;
        for (int edge = 0; edge < RINGS - 1; ++edge) ring += edges[edge] < (inside ? -nearest : nearest);
        const i64 u = axes[0] * x + axes[1] * y + axes[2], v = axes[3] * x + axes[4] * y + axes[5];
        const int sector = 4 * (v < 0) + 2 * (u < 0) + ((v < 0 ? -v : v) > (u < 0 ? -u : u));
        zones[at] = excluded[at] ? NO_ZONE : ring * SECTORS + sector;
    }
}
