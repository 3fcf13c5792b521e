// Masks as 32-bit words. A plane is stored strip by strip, each 32 pixels wide, so a warp reads
// a 32 x 32 tile at once. Kernels on planes take blockIdx.y as the mask.
#pragma once
#include "common.cuh"

// One row of the table of masks: the pixels of an image with low <= grey <= high.
struct Plane {
    i64 offset, first_word, first_tile;
    int height, width, low, high, strips, bands;

    INLINE Plane(const i64* table, int index) {
        const i64* row = table + 7 * index;
        offset = row[0], height = row[1], width = row[2], low = row[3], high = row[4];
        first_word = row[5], first_tile = row[6];
        strips = (width + 31) >> 5, bands = (height + 31) >> 5;
    }
    INLINE int words() const { return strips * height; }
    INLINE int tiles() const { return strips * bands; }
    INLINE i64 index(int strip, int y) const { return first_word + strip * height + y; }
    INLINE bool holds(int strip, int y) const { return u32(strip) < u32(strips) && u32(y) < u32(height); }
    INLINE u32 word(const u32* bits, int strip, int y) const {
        return holds(strip, y) ? bits[index(strip, y)] : 0;
    }
};

// The first bit of each run of ones. Runs end with their word, and are the nodes of a region.
INLINE u32 run_starts(u32 word) { return word & ~(word << 1); }
