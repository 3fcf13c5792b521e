// Types, the ragged batch, and how a grid is spread over it. No system header is used.
#pragma once

typedef unsigned char u8;
typedef short i16;
typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;

// The launcher reads a kernel's block size and argument types from its signature. The second
// bound allows 64 registers a thread, so that the compiler does not spill to save a few.
#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads, 1024 / threads)
#define INLINE __device__ __forceinline__

constexpr u32 ALL_LANES = 0xffffffffu;

INLINE int lane() { return threadIdx.x & 31; }
INLINE int warp() { return threadIdx.x >> 5; }
INLINE int grid_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }
INLINE int grid_threads() { return gridDim.x * blockDim.x; }
INLINE int grid_warp() { return grid_thread() >> 5; }
INLINE int grid_warps() { return grid_threads() >> 5; }
INLINE int clamp(int value, int low, int high) { return min(max(value, low), high); }

// One row of a layout's table. Unless a kernel says otherwise, blockIdx.y is the image.
struct Image {
    i64 offset;
    int height, width;

    INLINE Image(const i64* table, int index)
        : offset(table[3 * index]), height(table[3 * index + 1]), width(table[3 * index + 2]) {}
    INLINE int pixels() const { return height * width; }
    INLINE bool holds(int y, int x) const { return u32(y) < u32(height) && u32(x) < u32(width); }
};

// A warp takes a row and its lanes take neighbouring pixels, so accesses coalesce.
#define FOR_EACH_PIXEL(image, y, x)                                  \
    for (int y = grid_warp(); y < (image).height; y += grid_warps()) \
        for (int x = lane(); x < (image).width; x += 32)

template <typename T>
INLINE T warp_sum(T value) {
    for (int step = 16; step; step >>= 1) value += __shfl_xor_sync(ALL_LANES, value, step);
    return value;
}

INLINE int warp_max(int value) {
    for (int step = 16; step; step >>= 1) value = max(value, __shfl_xor_sync(ALL_LANES, value, step));
    return value;
}

// The sum of the lanes before this one.
INLINE u32 warp_prefix(u32 value) {
    u32 sum = value;
    for (int step = 1; step < 32; step <<= 1) {
        const u32 before = __shfl_up_sync(ALL_LANES, sum, step);
        if (lane() >= step) sum += before;
    }
    return sum - value;
}

INLINE void add(i64* total, i64 value) { atomicAdd((u64*)total, (u64)value); }

// A block's own counters, added to the global ones when it has finished.
INLINE void clear_counters(int* counters, int count) {
    for (int k = threadIdx.x; k < count; k += blockDim.x) counters[k] = 0;
    __syncthreads();
}

INLINE void flush_counters(const int* counters, int count, int* totals) {
    __syncthreads();
    for (int k = threadIdx.x; k < count; k += blockDim.x)
        if (counters[k]) atomicAdd(totals + k, counters[k]);
}
