// The binomial pyramid, and the way to thumbnails and back. A thread takes an output pixel, and
// blockIdx.z is the channel.
#include "common.cuh"

KERNEL(256) binomial(const i16* planes, i64 total, const i64* table, int stride, i16* out, i64 out_total, const i64* out_table) {
    const Image source(table, blockIdx.y), target(out_table, blockIdx.y);
    const i16* plane = planes + blockIdx.z * total + source.offset;
    FOR_EACH_PIXEL(target, y, x) {
        const int weights[5] = {1, 4, 6, 4, 1};
        int sum = 128;
#pragma unroll
        for (int dy = 0; dy < 5; ++dy) {
            const i16* row = plane + clamp(y * stride + dy - 2, 0, source.height - 1) * source.width;
#pragma unroll
            for (int dx = 0; dx < 5; ++dx)
                sum += weights[dy] * weights[dx] * row[clamp(x * stride + dx - 2, 0, source.width - 1)];
        }
        out[blockIdx.z * out_total + target.offset + y * target.width + x] = sum >> 8;
    }
}

KERNEL(256) decimate(const u8* plane, const i64* table, u8* out, const i64* out_table) {
    const Image source(table, blockIdx.y), target(out_table, blockIdx.y);
    FOR_EACH_PIXEL(target, y, x)
        out[target.offset + y * target.width + x] = plane[source.offset + 2 * y * source.width + 2 * x];
}

KERNEL(256) thumbnails(const u8* planes, i64 total, const i64* table, int side, u8* out) {
    const Image image(table, blockIdx.y);
    const u8* plane = planes + blockIdx.z * total + image.offset;
    for (int cell = grid_thread(); cell < side * side; cell += grid_threads()) {
        const int row = cell / side, column = cell % side;
        const int top = row * image.height / side, bottom = max(top + 1, (row + 1) * image.height / side);
        const int left = column * image.width / side, right = max(left + 1, (column + 1) * image.width / side);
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

KERNEL(256) enlarge(const u8* stack, int side, const i64* table, u8* mask) {
    const Image image(table, blockIdx.y);
    const u8* cells = stack + blockIdx.y * side * side;
    FOR_EACH_PIXEL(image, y, x) {
        const int down = position(y, image.height, side), across = position(x, image.width, side);
        const auto blend = [&](int row) {
            const u8* left = cells + min(row, side - 1) * side + (across >> 8);
            return (256 - (across & 255)) * left[0] + (across & 255) * left[across >> 8 < side - 1];
        };
        const int value = (256 - (down & 255)) * blend(down >> 8) + (down & 255) * blend((down >> 8) + 1);
        mask[image.offset + y * image.width + x] = value >= 128 << 16;
    }
}
