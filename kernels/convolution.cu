// A 3x3 convolution of signed bytes, with the channels last. A thread takes four output channels of
// two pixels in a row, so that six loads feed 32 dot products. Neighbouring threads take
// neighbouring channels: they read the same inputs, and their weights and outputs coalesce.
#include "common.cuh"

constexpr int PIXELS = 2, GROUP = 16;

struct alignas(GROUP) Group { int word[GROUP / 4]; };

// Adds the products of four pairs of signed bytes. The P100 (sm_60) has no instruction for that.
INLINE int add_products(int a, int b, int sum) {
#if __CUDA_ARCH__ >= 610
    return __dp4a(a, b, sum);
#else
#pragma unroll
    for (int shift = 0; shift < 32; shift += 8) sum += (signed char)(a >> shift) * (signed char)(b >> shift);
    return sum;
#endif
}

KERNEL(256) convolve(const int* features, int height, int width, int inputs, const int* layer, int stride, int lowest, int* out, int outputs, int tiles) {
    const int tile = grid_thread();
    if (tile >= tiles) return;
    const int quads = outputs / 4, groups = inputs / GROUP, rows = height / stride, columns = width / stride;
    const int quad = tile % quads, first = tile / quads * PIXELS;
    const int image = first / columns / rows, top = first / columns % rows * stride - 1, left = first % columns * stride - 1;
    const Group *cells = (const Group*)features, *weights = (const Group*)(layer + 2 * outputs);

    int sums[PIXELS][4] = {};
#pragma unroll 1
    for (int tap = 0; tap < 9; ++tap) {
        const int y = top + tap / 3;
        if (u32(y) >= u32(height)) continue;
#pragma unroll 1
        for (int group = 0; group < groups; ++group) {
            Group values[PIXELS];
#pragma unroll
            for (int pixel = 0; pixel < PIXELS; ++pixel) {
                const int x = left + pixel * stride + tap % 3;
                values[pixel] = u32(x) < u32(width) ? cells[((image * height + y) * width + x) * groups + group] : Group{};
            }
#pragma unroll
            for (int channel = 0; channel < 4; ++channel) {
                const Group factors = weights[(tap * groups + group) * outputs + 4 * quad + channel];
#pragma unroll
                for (int k = 0; k < 4 * PIXELS; ++k)
                    sums[k / 4][channel] = add_products(values[k / 4].word[k % 4], factors.word[k % 4], sums[k / 4][channel]);
            }
        }
    }
#pragma unroll
    for (int pixel = 0; pixel < PIXELS; ++pixel) {
        u32 bytes = 0;
#pragma unroll
        for (int channel = 0; channel < 4; ++channel) {
            const int bias = layer[4 * quad + channel], shift = layer[outputs + 4 * quad + channel];
            bytes |= u32(clamp(sums[pixel][channel] + bias >> shift, lowest, 127) & 255) << 8 * channel;
        }
        out[(first + pixel) * quads + quad] = bytes;
    }
}
