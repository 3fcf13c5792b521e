// The steps of hair removal.
#include "bit_planes.cuh"

constexpr int RIDGE_TAPS = 3;

// A thread takes a pixel.
KERNEL(256) ridges(const u8* gray, const u8* sides, const i64* table, const int* steps, const int* scale, u8* depths) {
    const Image image(table, blockIdx.y);
    const int step = steps[blockIdx.y];
    gray += image.offset, sides += image.offset, depths += image.offset;
    FOR_EACH_PIXEL(image, y, x) {
        const int at = y * image.width + x;
        const auto side = [&](int dy, int dx) {
            int best = 0;
#pragma unroll
            for (int tap = 1; tap <= RIDGE_TAPS; ++tap)
                if (image.holds(y + dy * tap * step, x + dx * tap * step))
                    best = max(best, int(sides[at + (dy * image.width + dx) * tap * step]));
            return best;
        };
        const auto bridge = [&](int dy, int dx) { return min(side(dy, dx), side(-dy, -dx)); };
        const int value = gray[at], bridged = max(max(bridge(0, 1), bridge(1, 0)), max(bridge(1, 1), bridge(1, -1)));
        depths[at] = scale[max(bridged, value)] - scale[value];
    }
}

// A warp takes a tile of the mask of deep pixels, a row to a lane. Shifted words rule out nearly
// all centres after a few taps; each one left is weighed by the whole warp, a tap to a lane.
// Marks are only ever set, so their order does not matter.
KERNEL(256) trace_lines(const u8* ridges, const i64* masks, const u32* deep, const int* lines, int directions, int taps,
                        const int* steps, int contrast, volatile u8* marks) {
    const Plane plane(masks, blockIdx.y);
    const int step = steps[blockIdx.y];
    for (int tile = grid_warp(); tile < plane.tiles(); tile += grid_warps()) {
        const int strip = tile / plane.bands, top = tile % plane.bands * 32;
        const u32 centres = plane.word(deep, strip, top + lane());
        if (!__any_sync(ALL_LANES, centres)) continue;
        for (const int* line = lines; line < lines + directions * 6 * taps; line += 6 * taps) {
            u32 alive = centres, rows = 1;
            for (int tap = 0; tap < taps && rows; ++tap) {
                const int y = top + lane() + line[2 * tap] * step, dx = line[2 * tap + 1] * step;
                if (alive)
                    alive &= __funnelshift_r(plane.word(deep, strip + (dx >> 5), y), plane.word(deep, strip + (dx >> 5) + 1, y), dx);
                rows = __ballot_sync(ALL_LANES, alive);
            }
            for (; rows; rows &= rows - 1) {
                const int y = top + __ffs(rows) - 1;
                for (u32 rest = __shfl_sync(ALL_LANES, alive, y - top); rest; rest &= rest - 1) {
                    const int x = 32 * strip + __ffs(rest) - 1;
                    const i64 centre = plane.offset + y * plane.width + x;
                    const auto place = [&](int tap) { return centre + (line[2 * tap] * plane.width + line[2 * tap + 1]) * step; };
                    const auto value = [&](int tap) {
                        const bool inside = u32(y + line[2 * tap] * step) < u32(plane.height) &&
                                            u32(x + line[2 * tap + 1] * step) < u32(plane.width);
                        return inside ? u64(ridges[place(tap)]) : 0;
                    };
                    u64 sums = 0;  // in 16 bits each: the line, its two flanks, and its faint taps
                    for (int tap = lane(); tap < taps; tap += 32)
                        sums += value(tap) | value(taps + tap) << 16 | value(2 * taps + tap) << 32 |
                                u64(value(tap) < ridges[centre] / 3) << 48;
                    sums = warp_sum(sums);
                    const int flank = max(sums >> 16 & 0xffff, sums >> 32 & 0xffff);
                    if (sums >> 48 || 16 * int(sums & 0xffff) < contrast * flank) continue;
                    for (int tap = lane(); tap <= taps; tap += 32) marks[tap < taps ? place(tap) : centre] = 1;
                }
            }
        }
    }
}

// In place: only holes are written, and only other pixels are read.
KERNEL(256) inpaint(u8* rgb, i64 total, const u8* holes, const i64* table, const int* steps, int reach) {
    const Image image(table, blockIdx.y);
    const u8* hole = holes + image.offset;
    u8* red = rgb + image.offset;
    const int step = steps[blockIdx.y];
    FOR_EACH_PIXEL(image, y, x) {
        if (!hole[y * image.width + x]) continue;
        int sums[3] = {0, 0, 0}, weights = 0;
        for (int direction = 0; direction < 9; ++direction) {
            const int dy = (direction / 3 - 1) * step, dx = (direction % 3 - 1) * step;
            if (!dy && !dx) continue;
            for (int distance = 1; distance <= reach && image.holds(y + dy * distance, x + dx * distance); ++distance) {
                const int at = (y + dy * distance) * image.width + x + dx * distance;
                if (hole[at]) continue;
                const int weight = (dy && dx ? 724 : 1024) / distance;
                for (int channel = 0; channel < 3; ++channel) sums[channel] += weight * red[channel * total + at];
                weights += weight;
                break;
            }
        }
        if (weights)
            for (int channel = 0; channel < 3; ++channel)
                red[channel * total + y * image.width + x] = (sums[channel] + weights / 2) / weights;
    }
}
