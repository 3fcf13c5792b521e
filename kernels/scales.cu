// The binomial pyramid, and the way to thumbnails and back. Unless a kernel says otherwise a
// thread takes an output pixel. blockIdx.z is the channel.
#include "common.cuh"

constexpr int BAND = 16;

// A thread walks down a piece of a column, and keeps the last five rows' sums in registers.
template <typename T>
INLINE void smooth_columns(const T* planes, i64 total, const i64* table, int stride, T* out, i64 out_total, const i64* out_table) {
    const Image source(table, blockIdx.y), target(out_table, blockIdx.y);
    const T* plane = planes + blockIdx.z * total + source.offset;
    T* smooth = out + blockIdx.z * out_total + target.offset;
    const int pieces = target.width * ((target.height + BAND - 1) / BAND);
    for (int piece = grid_thread(); piece < pieces; piece += grid_threads()) {
        const int top = piece / target.width * BAND, x = piece % target.width;
        int columns[5];
#pragma unroll
        for (int k = 0; k < 5; ++k) columns[k] = clamp(x * stride + k - 2, 0, source.width - 1);
        const auto across = [&](int y) {
            const T* row = plane + clamp(y, 0, source.height - 1) * source.width;
            return row[columns[0]] + 4 * (row[columns[1]] + row[columns[3]]) + 6 * row[columns[2]] + row[columns[4]];
        };
        int a = across(top * stride - 2), b = across(top * stride - 1), c = across(top * stride), d = across(top * stride + 1);
        for (int y = top; y < min(top + BAND, target.height); ++y) {
            const int e = across(y * stride + 2);
            smooth[y * target.width + x] = a + 4 * (b + d) + 6 * c + e + 128 >> 8;
            if (stride == 1) a = b, b = c, c = d, d = e;
            else a = c, b = d, c = e, d = across(2 * y + 3);
        }
    }
}

KERNEL(256) binomial(const i16* planes, i64 total, const i64* table, int stride, i16* out, i64 out_total, const i64* out_table) {
    smooth_columns(planes, total, table, stride, out, out_total, out_table);
}

KERNEL(256) binomial_of_bytes(const u8* planes, i64 total, const i64* table, int stride, u8* out, i64 out_total, const i64* out_table) {
    smooth_columns(planes, total, table, stride, out, out_total, out_table);
}

KERNEL(256) decimate(const u8* plane, const i64* table, u8* out, const i64* out_table) {
    const Image source(table, blockIdx.y), target(out_table, blockIdx.y);
    FOR_EACH_PIXEL(target, y, x)
        out[target.offset + y * target.width + x] = plane[source.offset + 2 * y * source.width + 2 * x];
}

// The part of an image that a thumbnail shows.
struct Window {
    int top, left, height, width;

    INLINE Window(const int* windows, int index)
        : top(windows[4 * index]), left(windows[4 * index + 1]), height(windows[4 * index + 2]), width(windows[4 * index + 3]) {}
};

KERNEL(256) thumbnails(const u8* planes, i64 total, const i64* table, const int* windows, int side, u8* out) {
    const Image image(table, blockIdx.y);
    const Window window(windows, blockIdx.y);
    const u8* plane = planes + blockIdx.z * total + image.offset + window.top * image.width + window.left;
    for (int cell = grid_thread(); cell < side * side; cell += grid_threads()) {
        const int row = cell / side, column = cell % side;
        const int top = row * window.height / side, bottom = max(top + 1, (row + 1) * window.height / side);
        const int left = column * window.width / side, right = max(left + 1, (column + 1) * window.width / side);
        const int area = (bottom - top) * (right - left);
        int sum = area / 2;
        for (int y = top; y < bottom; ++y)
            for (int x = left; x < right; ++x) sum += plane[y * image.width + x];
        out[(blockIdx.z * gridDim.y + blockIdx.y) * side * side + cell] = sum / area;
    }
}

// A pixel's centre among the cells, in 256ths of a cell.
INLINE int position(int pixel, int length, int side) {
    return clamp(int((2u * pixel + 1) * side * 128 / length) - 128, 0, (side - 1) * 256);
}

KERNEL(256) enlarge(const u8* stack, int side, const i64* table, const int* windows, u8* mask) {
    const Image image(table, blockIdx.y);
    const Window window(windows, blockIdx.y);
    const u8* cells = stack + blockIdx.y * side * side;
    FOR_EACH_PIXEL(image, y, x) {
        const u32 row = y - window.top, column = x - window.left;
        if (row >= u32(window.height) || column >= u32(window.width)) {
            mask[image.offset + y * image.width + x] = 0;
            continue;
        }
        const int down = position(row, window.height, side), across = position(column, window.width, side);
        const auto blend = [&](int line) {
            const u8* left = cells + min(line, side - 1) * side + (across >> 8);
            return (256 - (across & 255)) * left[0] + (across & 255) * left[across >> 8 < side - 1];
        };
        const int value = (256 - (down & 255)) * blend(down >> 8) + (down & 255) * blend((down >> 8) + 1);
        mask[image.offset + y * image.width + x] = value >= 128 << 16;
    }
}
