// The fingerprint's patches: where the photograph is, ellipses in it, and what they hold.
// blockIdx.x is the image, and blockIdx.y the ellipse.
#include "common.cuh"

constexpr int SIDE = 128, AREA = SIDE * SIDE;  // of a thumbnail
constexpr int DARK = 50, NEUTRAL = 3, COLOURED = 12;
constexpr int RUN = 5, MARGIN = 2;
constexpr int CELL = 4, CELLS = SIDE / CELL;
constexpr i64 LEAST_CONTRAST = 32, LEAST_VARIANCE = 6554;
constexpr i64 OUTSIDE = 255;

struct Thumbnail {
    const u8* red;
    i64 stride;

    INLINE int at(int channel, int y, int x) const {
        return red[channel * stride + clamp(y, 0, SIDE - 1) * SIDE + clamp(x, 0, SIDE - 1)];
    }
    INLINE int value(int y, int x) const { return max(max(at(0, y, x), at(1, y, x)), at(2, y, x)); }
    INLINE int chroma(int y, int x) const { return value(y, x) - min(min(at(0, y, x), at(1, y, x)), at(2, y, x)); }

    INLINE bool is_padding(int y, int x, bool coloured) const {
        if (value(y, x) < DARK || (coloured && chroma(y, x) <= NEUTRAL)) return true;
        for (int c = 0; c < 3; ++c) {
            const int up = at(c, y - 1, x);
            if (up != at(c, y + 1, x) || up != at(c, y, x - 1) || up != at(c, y, x + 1)) return false;
        }
        return true;
    }

    // The pixels that lie before a row's first run of photograph, from one end.
    INLINE int padding(int y, int x, int step, bool coloured) const {
        for (int passed = 0, run = 0; passed < SIDE; ++passed) {
            run = is_padding(y, x + step * passed, coloured) ? 0 : run + 1;
            if (run == RUN) return passed + 1 - RUN;
        }
        return SIDE;
    }
};

// A thread first walks in from one end of a row. Then a warp writes whole rows.
KERNEL(256) field_gray(const u8* thumbnails, u8* out) {
    __shared__ int padding[2][SIDE];
    const Thumbnail image{thumbnails + i64(blockIdx.x) * AREA, i64(gridDim.x) * AREA};
    const bool coloured = __any_sync(ALL_LANES, image.chroma(SIDE / 2, CELL * lane()) > COLOURED);
    const int end = threadIdx.x / SIDE, own_row = threadIdx.x % SIDE;
    padding[end][own_row] = image.padding(own_row, end * (SIDE - 1), 1 - 2 * end, coloured);
    __syncthreads();
    for (int y = warp(); y < SIDE; y += 8) {
        int left = 0, right = 0;
        for (int row = max(y - MARGIN, 0); row < min(y + MARGIN + 1, SIDE); ++row)
            left = max(left, padding[0][row]), right = max(right, padding[1][row]);
        left += MARGIN * (left > 0), right += MARGIN * (right > 0);
        for (int x = lane(); x < SIDE; x += 32) {
            const int gray = max(image.at(1, y, x) + image.at(2, y, x) >> 1, 1);
            out[i64(blockIdx.x) * AREA + y * SIDE + x] = left <= x && x < SIDE - right ? gray : 0;
        }
    }
}

INLINE i64 whole_root(i64 square) {
    i64 root = 0;
    for (i64 bit = 1 << 16; bit; bit >>= 1)
        if ((root + bit) * (root + bit) <= square) root += bit;
    return root;
}

struct Ellipse {
    i64 x, y, wide, slant, high;

    // Become the ellipse of the cells' weights, unless they are all 0. A lane has a column.
    template <typename Weight>
    INLINE bool fit(Weight weight, i64 spread) {
        i64 plain = 0, first = 0, second = 0;
        for (int row = 0; row < CELLS; ++row) {
            const i64 w = weight(row);
            plain += w, first += w * row, second += w * row * row;
        }
        const i64 column = lane(), total = warp_sum(plain);
        if (total == 0) return false;
        const auto mean = [&](i64 sum) { return (warp_sum(sum) << 16) / total; };
        const i64 mx = mean(plain * column), my = mean(first);
        const i64 xx = (mean(plain * column * column) - (mx * mx >> 16) + LEAST_VARIANCE) * spread >> 8;
        const i64 xy = (mean(first * column) - (mx * my >> 16)) * spread >> 8;
        const i64 yy = (mean(second) - (my * my >> 16) + LEAST_VARIANCE) * spread >> 8;
        x = mx >> 8, y = my >> 8, wide = whole_root(max(xx, i64(LEAST_VARIANCE)));
        slant = xy * ((1 << 24) / wide) >> 24;
        high = whole_root(max(yy - slant * slant, i64(LEAST_VARIANCE)));
        return true;
    }
};

// One warp follows one ellipse. Each lane keeps to its own column of cells, so none waits for another.
KERNEL(32) settle_ellipses(const u8* gray, const int* rules, const int* windows, int* out) {
    __shared__ int lit[CELLS][CELLS], means[CELLS][CELLS];
    const int column = lane();
    const int *rule = rules + 4 * blockIdx.y, *window = windows + 3 * 256 * blockIdx.y;
    for (int row = 0; row < CELLS; ++row) {
        int count = 0, total = 0;
        for (int k = 0; k < CELL * CELL; ++k) {
            const int value = gray[i64(blockIdx.x) * AREA + (CELL * row + k / CELL) * SIDE + CELL * column + k % CELL];
            count += value > 0, total += value;
        }
        lit[row][column] = count, means[row][column] = 16 * total / max(count, 1);
    }

    Ellipse ellipse{};
    bool moved = ellipse.fit([&](int row) { return lit[row][column]; }, rule[0]);
    for (int round = 0; moved && round < rule[1]; ++round) {
        const i64 u = (256 * column - ellipse.x) * ((1 << 24) / ellipse.wide) >> 16;
        const i64 middle = ellipse.y + (ellipse.slant * u >> 8), per_high = (1 << 24) / ellipse.high;
        const auto seen = [&](int which, int row) -> i64 {
            const i64 v = (256 * row - middle) * per_high >> 16, distance = u * u + v * v >> 10;
            return distance < OUTSIDE ? window[256 * which + distance] * lit[row][column] : 0;
        };
        const auto mean = [&](int which) {
            i64 total = 0, sum = 0;
            for (int row = 0; row < CELLS; ++row) total += seen(which, row), sum += seen(which, row) * means[row][column];
            total = warp_sum(total);
            return warp_sum(sum) / max(total, i64(1));
        };
        const i64 core = mean(0), skin = mean(1);
        const i64 level = skin - (rule[2] * max(skin - core, i64(LEAST_CONTRAST)) >> 8);
        moved = ellipse.fit([&](int row) { return seen(2, row) * max(level - means[row][column], i64(0)); }, rule[3]);
    }
    if (column == 0) {
        int* found = out + 5 * (blockIdx.x * gridDim.y + blockIdx.y);
        found[0] = ellipse.x, found[1] = ellipse.y, found[2] = ellipse.wide, found[3] = ellipse.slant, found[4] = ellipse.high;
    }
}

// 4096 times the bilinear value, or far below 0 outside the photograph.
INLINE int bilinear(const u8* pixels, int x, int y) {
    if (u32(x) >= 64 * (SIDE - 1) || u32(y) >= 64 * (SIDE - 1)) return -(1 << 24);
    const u8* at = pixels + (y >> 6) * SIDE + (x >> 6);
    const int a = at[0], b = at[1], c = at[SIDE], d = at[SIDE + 1];
    const int top = 64 * a + (b - a) * (x & 63), bottom = 64 * c + (d - c) * (x & 63);
    return a && b && c && d ? 64 * top + (bottom - top) * (y & 63) : -(1 << 24);
}

// A thread takes a sample.
KERNEL(256) sample_ellipses(const u8* gray, const int* ellipses, const int* steps, int side, i16* out) {
    const i64 patch = blockIdx.x * gridDim.y + blockIdx.y;
    const int* ellipse = ellipses + 5 * patch;
    for (int sample = threadIdx.x; sample < side * side; sample += blockDim.x) {
        int total = 0;
        for (int k = 0; k < 4; ++k) {
            const i64 u = steps[sample % side * 2 + k % 2], v = steps[sample / side * 2 + k / 2];
            // From 256ths of a cell to 64ths of a pixel, whose numbering starts 1.5 earlier.
            const int x = ellipse[0] + 96 + (ellipse[2] * u >> 10);
            const int y = ellipse[1] + 96 + (ellipse[3] * u >> 10) + (ellipse[4] * v >> 10);
            total += bilinear(gray + i64(blockIdx.x) * AREA, x, y);
        }
        out[patch * side * side + sample] = max(total, 0) >> 8;
    }
}
