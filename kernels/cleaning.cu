// Grey, median, and the steps of hair and frame removal. A thread takes a pixel; the cache
// serves its neighbours.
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

// The maximum over taps. With flip = 255 it is the minimum.
KERNEL(256) extreme(const u8* plane, const i64* table, const int* taps, int count, const int* steps, int flip, u8* out) {
    const Image image(table, blockIdx.y);
    const u8* source = plane + image.offset;
    const int step = steps[blockIdx.y];
    FOR_EACH_PIXEL(image, y, x) {
        int best = 0;
        for (int k = 0; k < count; ++k) {
            const int row = y + taps[2 * k] * step, column = x + taps[2 * k + 1] * step;
            if (image.holds(row, column)) best = max(best, source[row * image.width + column] ^ flip);
        }
        out[image.offset + y * image.width + x] = best ^ flip;
    }
}

// Few pixels are ridges, so a warp votes on 32 of them and then tries each one found in all
// directions at once. Marks are only ever set, so their order does not matter.
KERNEL(256) trace_lines(const u8* ridges, const i64* table, const int* lines, int directions, int taps,
                        const int* steps, int lowest, int misses, int contrast, volatile u8* marks) {
    const Image image(table, blockIdx.y);
    const u8* source = ridges + image.offset;
    const int step = steps[blockIdx.y];
    for (int y = grid_warp(); y < image.height; y += grid_warps()) {
        for (int left = 0; left < image.width; left += 32) {
            const bool seed = left + lane() < image.width && source[y * image.width + left + lane()] >= lowest;
            const u32 seeds = __ballot_sync(ALL_LANES, seed);
            for (int task = lane(); task < __popc(seeds) * directions; task += 32) {
                const int x = left + __fns(seeds, 0, task / directions + 1);
                const int* line = lines + task % directions * 6 * taps;
                const auto place = [&](int tap) {
                    const int row = y + line[2 * tap] * step, column = x + line[2 * tap + 1] * step;
                    return image.holds(row, column) ? row * image.width + column : -1;
                };
                const auto value = [&](int tap) {
                    const int at = place(tap);
                    return at < 0 ? 0 : int(source[at]);
                };
                const int level = max(lowest, source[y * image.width + x] / 3);
                int missed = 0, sum = 0;
                for (int tap = 0; tap < taps && missed <= misses; ++tap) {
                    const int seen = value(tap);
                    missed += seen < level;
                    sum += seen;
                }
                if (missed > misses) continue;
                int one_flank = 0, other_flank = 0;
                for (int tap = 0; tap < taps; ++tap) {
                    one_flank += value(taps + tap);
                    other_flank += value(2 * taps + tap);
                }
                if (16 * sum < contrast * max(one_flank, other_flank)) continue;
                marks[image.offset + y * image.width + x] = 1;
                for (int tap = 0; tap < taps; ++tap)
                    if (value(tap) >= level) marks[image.offset + place(tap)] = 1;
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

KERNEL(256) paint(u8* rgb, i64 total, const u8* where, const i64* table, const int* colours) {
    const Image image(table, blockIdx.y);
    for (int p = grid_thread(); p < image.pixels(); p += grid_threads())
        if (where[image.offset + p])
            for (int channel = 0; channel < 3; ++channel)
                rgb[channel * total + image.offset + p] = colours[3 * blockIdx.y + channel];
}
