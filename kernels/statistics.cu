// Histograms and moments, by zone.
#include "common.cuh"

constexpr int MAX_ZONES = 8, MOMENTS = 16, BAND = 64;

// `count` or more for a number outside all zones.
INLINE int zone_of(int number, int first, int shift) { return (number - first & 255) >> shift; }

// A block counts in shared memory. blockIdx.z is the channel.
KERNEL(256) histograms(const u8* planes, i64 total, const i64* table, const u8* zones, int first, int shift, int count, int* out) {
    __shared__ int counters[MAX_ZONES * 256];
    clear_counters(counters, count * 256);
    const Image image(table, blockIdx.y);
    const u32* values = (const u32*)(planes + blockIdx.z * total + image.offset);
    for (int quad = grid_thread(); 4 * quad < image.pixels(); quad += grid_threads()) {
        const u32 word = values[quad], numbers = ((const u32*)(zones + image.offset))[quad];
#pragma unroll
        for (int k = 0; k < 4; ++k) {
            const int zone = zone_of(numbers >> 8 * k & 255, first, shift);
            if (zone < count && 4 * quad + k < image.pixels()) atomicAdd(counters + 256 * zone + (word >> 8 * k & 255), 1);
        }
    }
    flush_counters(counters, count * 256, out + (blockIdx.y * gridDim.z + blockIdx.z) * count * 256);
}

// A thread walks down a piece of a column, and sums in registers for as long as the zone lasts.
template <typename T>
INLINE void sum_columns(const T* planes, i64 total, const i64* table, const u8* zones, int first, int shift, int count, int wanted, i64* out) {
    const Image image(table, blockIdx.y);
    const int pieces = image.width * ((image.height + BAND - 1) / BAND);
    for (int piece = grid_thread(); piece < pieces; piece += grid_threads()) {
        int y = piece / image.width * BAND;
        const int stop = min(y + BAND, image.height);
        i64 at = image.offset + y * image.width + piece % image.width;
        i64 sums[MOMENTS] = {};
        for (int zone = zone_of(zones[at], first, shift); y < stop; at += image.width) {
            const int next = ++y < stop ? zone_of(zones[at + image.width], first, shift) : -1;
            if (zone < count) {
                const int p = planes[at], q = planes[total + at], r = planes[2 * total + at];
                const i64 terms[MOMENTS] = {1, p, q, r, p * p, q * q, r * r, p * q, p * r, q * r,
                                            abs(p), abs(q), abs(r), i64(p * p) * p, i64(q * q) * q, i64(r * r) * r};
#pragma unroll
                for (int k = 0; k < MOMENTS; ++k) sums[k] += terms[k];
                if (next != zone) {
#pragma unroll
                    for (int k = 0; k < MOMENTS; ++k) {
                        if (k < wanted) add(out + (blockIdx.y * count + zone) * wanted + k, sums[k]);
                        sums[k] = 0;
                    }
                }
            }
            zone = next;
        }
    }
}

KERNEL(256) moments(const i16* planes, i64 total, const i64* table, const u8* zones, int first, int shift, int count, int terms, i64* out) {
    sum_columns(planes, total, table, zones, first, shift, count, terms, out);
}

KERNEL(256) moments_of_bytes(const u8* planes, i64 total, const i64* table, const u8* zones, int first, int shift, int count, int terms, i64* out) {
    sum_columns(planes, total, table, zones, first, shift, count, terms, out);
}
