// Turning and scaling into planes, as `io/scaling.py` defines it. A thread sums the old pixels under
// one new pixel. For a JPEG it makes each of them from the samples, so no full-size RGB is ever stored.
#include "jpeg.cuh"

// One row of the table that `backends/cuda/resize.py` makes. Rows and columns are those of the stored image.
struct Target {
    i64 rows, columns, row_step, column_step;
    i64 down, across;  // where its runs begin
    i64 row_weight, column_weight, total, reciprocal;
    i64 offset;
};

constexpr int RECIPROCAL_BITS = 55;

struct alignas(16) Run {
    int first, last, head, tail;

    INLINE u32 weight(int at, int between) const {
        return at == first ? head + (at == last ? tail : 0) : at == last ? tail : between;
    }
};

struct Colour { int red, green, blue; };

// `source.row(y)` gives something whose `pixel(x)` is a Colour.
template <typename Source>
INLINE void resize(const Source& source, const Target& target, const int* runs, u8* planes, i64 plane_size) {
    const int columns = target.columns, pixels = target.rows * columns;
    const int row_weight = target.row_weight, column_weight = target.column_weight;
    const u64 total = target.total;
    for (int pixel = grid_thread(); pixel < pixels; pixel += grid_threads()) {
        const int row = pixel / columns, column = pixel - row * columns;
        const Run down = ((const Run*)runs)[target.down + row], across = ((const Run*)runs)[target.across + column];
        u64 sums[3] = {total / 2, total / 2, total / 2};
#pragma unroll 1
        for (int y = down.first; y <= down.last; ++y) {
            const auto line = source.row(y);
            u32 red = 0, green = 0, blue = 0;
#pragma unroll 2
            for (int x = across.first; x <= across.last; ++x) {
                const Colour colour = line.pixel(x);
                const u32 weight = across.weight(x, column_weight);
                red += weight * colour.red, green += weight * colour.green, blue += weight * colour.blue;
            }
            const u64 weight = down.weight(y, row_weight);
            sums[0] += weight * red, sums[1] += weight * green, sums[2] += weight * blue;
        }
        u8* to = planes + target.offset + row * target.row_step + column * target.column_step;
#pragma unroll
        for (int channel = 0; channel < 3; ++channel) {
            const u32 nearly = sums[channel] * target.reciprocal >> RECIPROCAL_BITS;  // at most 1 short
            to[channel * plane_size] = nearly + ((nearly + 1) * total <= sums[channel]);
        }
    }
}

// Bytes at any strides, which covers planes, grey and alpha.
struct Strided {
    const u8* bytes;
    i64 row_step, pixel_step, channel_step;

    INLINE Strided row(int y) const { return {bytes + y * row_step, row_step, pixel_step, channel_step}; }
    INLINE Colour pixel(int x) const {
        const u8* at = bytes + x * pixel_step;
        return {at[0], at[channel_step], at[2 * channel_step]};
    }
};

// `sources` has each image's first byte and its three steps.
KERNEL(256) resize_arrays(const u8* bytes, const i64* sources, const i64* targets, const int* runs, u8* planes,
                          i64 plane_size) {
    const i64* source = sources + 4 * blockIdx.y;
    const Strided image{bytes + source[0], source[1], source[2], source[3]};
    resize(image, ((const Target*)targets)[blockIdx.y], runs, planes, plane_size);
}

// The sample beside the one under a pixel, on the pixel's side. The edge is repeated.
INLINE int beside(int at, int size) { return clamp((at >> 1) + 2 * (at & 1) - 1, 0, (size - 1) >> 1); }

// libjpeg's pixels: chroma that is halved along an axis is interpolated 3 to 1, with roundings that alternate,
// and colour is converted in 16-bit fixed point.
template <bool WIDE, bool TALL>
struct Samples {
    const u8 *luma, *blue;
    int to_red, pitch, height, width;  // the pitch is chroma's

    struct Row {
        const u8 *luma, *near, *far;
        int to_red, width, bias;

        INLINE int column(int at) const { return TALL ? 3 * near[at] + far[at] : near[at]; }
        INLINE int chroma(int plane, int x) const {
            if (!WIDE) return (TALL ? (column(plane + x) + bias) >> 2 : column(plane + x)) - 128;
            const int sum = 3 * column(plane + (x >> 1)) + column(plane + beside(x, width));
            return (TALL ? (sum + 8 - (x & 1)) >> 4 : (sum + 1 + (x & 1)) >> 2) - 128;
        }
        INLINE Colour pixel(int x) const {
            const int y = luma[x] << 16 | 1 << 15, cb = chroma(0, x), cr = chroma(to_red, x);
            return {level(y + 91881 * cr), level(y - 22554 * cb - 46802 * cr), level(y + 116130 * cb)};
        }
        static INLINE int level(int fixed) { return clamp(fixed >> 16, 0, 255); }
    };

    INLINE Samples(const File& file, const u8* samples)
        : luma(samples + file.plane(0)), blue(samples + file.plane(1)), to_red(64 * file.units()),
          pitch(8 * file.units_across), height(file.height), width(file.width) {}
    INLINE Row row(int y) const {
        const u8 *near = blue + (y >> TALL) * pitch, *far = TALL ? blue + beside(y, height) * pitch : near;
        return {luma + y * (pitch << WIDE), near, far, to_red, width, 1 + (y & 1)};
    }
};

// An irregular file has no samples, and comes out black.
KERNEL(256) resize_samples(const u8* samples, const i64* files, const int* irregular, const i64* targets,
                           const int* runs, u8* planes, i64 plane_size) {
    const File& file = ((const File*)files)[blockIdx.y];
    const Target& target = ((const Target*)targets)[blockIdx.y];
    if (irregular[blockIdx.y]) {
        for (int pixel = grid_thread(); pixel < target.rows * target.columns; pixel += grid_threads())
            for (int channel = 0; channel < 3; ++channel) planes[channel * plane_size + target.offset + pixel] = 0;
    } else if (file.components == 1)
        resize(Strided{samples + file.samples, 8 * file.units_across, 1, 0}, target, runs, planes, plane_size);
    else if (file.wide == 1 && file.tall == 1) resize(Samples<false, false>(file, samples), target, runs, planes, plane_size);
    else if (file.tall == 1) resize(Samples<true, false>(file, samples), target, runs, planes, plane_size);
    else if (file.wide == 1) resize(Samples<false, true>(file, samples), target, runs, planes, plane_size);
    else resize(Samples<true, true>(file, samples), target, runs, planes, plane_size);
}
