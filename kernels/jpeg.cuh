// What the JPEG kernels share: a file's description, and reading Huffman codes.
#pragma once
#include "common.cuh"

typedef unsigned short u16;

// One row of the table that `backends/cuda/jpeg.py` makes. A block is 8 by 8 samples. A unit (MCU)
// is wide * tall blocks of luma, and then one block of each other component.
struct File {
    i64 height, width, components, wide, tall, units_across, units_down;
    i64 segments, segment_blocks;  // restart markers cut the stream into segments
    i64 scan, scan_bytes;          // from its entropy-coded data to the file's end
    i64 codes[6];                  // each component's DC and AC table
    i64 steps[3];                  // and its quantisation table
    i64 stream, first_segment, first_block, samples;  // its places in the buffers

    INLINE int luma_blocks() const { return wide * tall; }
    INLINE int unit_blocks() const { return luma_blocks() + components - 1; }
    INLINE int units() const { return units_across * units_down; }
    INLINE i64 plane(int component) const {
        return samples + (component ? 64ll * units() * (luma_blocks() + component - 1) : 0);
    }
};

constexpr int QUICK_BITS = 10, SLOW_LENGTHS = 16 - QUICK_BITS;

struct Symbol {
    u32 entry;

    INLINE int bits() const { return entry & 31; }  // of the code and its value together
    INLINE int size() const { return entry >> 5 & 15; }
    INLINE int advance() const { return entry >> 9; }  // in the block's 64 coefficients
    INLINE int value(u32 window) const {
        const int range = 1 << size(), raw = window >> (32 - bits()) & (range - 1);
        return raw < range >> 1 ? raw - range + 1 : raw;
    }
};

constexpr u32 NO_SYMBOL = 16 | 1 << 5 | 65 << 9;  // a value past the end of any block

// A Huffman table, as `backends/cuda/huffman.py` lays it out.
struct alignas(16) Code {
    u16 quick[1 << QUICK_BITS];  // by the next bits; 0 where the code is longer
    u16 slow[256];
    int limit[SLOW_LENGTHS], offset[SLOW_LENGTHS];

    INLINE Symbol read(u32 window) const {
        if (const u32 entry = quick[window >> (32 - QUICK_BITS)]) return {entry};
        const int top = window >> 16;
        for (int k = 0; k < SLOW_LENGTHS; ++k)
            if (top < limit[k]) return {slow[offset[k] + (top >> (SLOW_LENGTHS - 1 - k))]};
        return {NO_SYMBOL};
    }
};

struct alignas(16) Words { u32 word[4]; };

INLINE void copy_code(Code& target, const u32* codes, i64 number) {
    constexpr int COUNT = sizeof(Code) / sizeof(Words);
    for (int k = threadIdx.x; k < COUNT; k += blockDim.x) ((Words*)&target)[k] = ((const Words*)codes)[number * COUNT + k];
}

// Reads a stream of big-endian words. It loads a word early, and so up to 16 bytes past the end.
struct Reader {
    const u32* words;
    int at;  // in bits
    u32 high, low, ahead;

    INLINE void seek(int bit) {
        at = bit;
        high = words[at >> 5], low = words[(at >> 5) + 1], ahead = words[(at >> 5) + 2];
    }
    INLINE u32 window() const { return (u64(high) << 32 | low) << (at & 31) >> 32; }
    INLINE void skip(int bits) {
        const bool crosses = (at & 31) + bits >= 32;
        at += bits;
        high = crosses ? low : high, low = crosses ? ahead : low;
        if (crosses) ahead = words[(at >> 5) + 2];
    }
};

// Where a block's AC codes begin, and its DC coefficient: all that is needed to decode it alone.
struct alignas(8) Entry { int at, dc; };
