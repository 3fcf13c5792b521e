// The part of CUDA C++ that the kernels use, for g++. runtime.cpp schedules the threads.
#pragma once

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads, blocks)
#define __shared__ static __attribute__((section("block_shared")))

struct Dim { unsigned x, y, z; };
extern Dim threadIdx, blockIdx, blockDim, gridDim;

void __syncthreads();
void __syncwarp();
// Waits for all 32 lanes, and returns what each of them brought.
const unsigned long long* exchange(unsigned long long value);
// Announces an atomic access: a point where another thread may get ahead.
void atomic_access(const void* address, int size);

#define UNCHECKED inline __attribute__((no_sanitize_thread))

template <typename T> inline T min(T a, T b) { return a < b ? a : b; }
template <typename T> inline T max(T a, T b) { return a > b ? a : b; }
extern "C" int abs(int value) noexcept;
inline int __popc(unsigned word) { return __builtin_popcount(word); }
inline int __ffs(unsigned word) { return __builtin_ffs(word); }

inline int __ldca(const int* address) { return *(const volatile int*)address; }
inline void __stwb(int* address, int value) { *(volatile int*)address = value; }

template <typename T> UNCHECKED T from_lane(T value, int source) {
    const unsigned long long* values = exchange(value);
    return source >= 0 && source < 32 ? T(values[source]) : value;
}
template <typename T> T __shfl_sync(unsigned, T value, int source) { return from_lane(value, source & 31); }
template <typename T> T __shfl_xor_sync(unsigned, T value, int bits) { return from_lane(value, (threadIdx.x & 31) ^ bits); }
template <typename T> T __shfl_up_sync(unsigned, T value, int by) { return from_lane(value, int(threadIdx.x & 31) - by); }
template <typename T> T __shfl_down_sync(unsigned, T value, int by) { return from_lane(value, int(threadIdx.x & 31) + by); }

UNCHECKED unsigned __ballot_sync(unsigned, int vote) { return exchange(vote != 0)[32]; }
inline bool __any_sync(unsigned lanes, int vote) { return __ballot_sync(lanes, vote); }

UNCHECKED int __syncthreads_or(int vote) {
    static int votes;
    votes = 0;
    __syncthreads();
    votes |= vote;
    __syncthreads();
    const int any = votes;
    __syncthreads();
    return any;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned choice) {
    const unsigned long long bytes = (unsigned long long)high << 32 | low;
    unsigned word = 0;
    for (int k = 0; k < 4; ++k) word |= unsigned(bytes >> 8 * (choice >> 4 * k & 7) & 255) << 8 * k;
    return word;
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return ((unsigned long long)high << 32 | low) >> (shift & 31);
}

template <typename Combine> unsigned each_byte(unsigned a, unsigned b, Combine combine) {
    unsigned word = 0;
    for (int shift = 0; shift < 32; shift += 8) word |= unsigned(combine(a >> shift & 255, b >> shift & 255)) << shift;
    return word;
}
inline unsigned __vmaxu4(unsigned a, unsigned b) { return each_byte(a, b, max<int>); }
inline unsigned __vabsdiffu4(unsigned a, unsigned b) { return each_byte(a, b, [](int x, int y) { return abs(x - y); }); }

// Each atomic has a twin that is not, which the mutation tests put in its place.
#define ATOMIC(name, parameters, update)                                 \
    template <typename T> UNCHECKED T name parameters {                  \
        atomic_access(address, sizeof(T));                               \
        const T old = *address;                                          \
        *address = update;                                               \
        return old;                                                      \
    }                                                                    \
    template <typename T> T broken_##name parameters {                   \
        const T old = *address;                                          \
        *address = update;                                               \
        return old;                                                      \
    }
ATOMIC(atomicAdd, (T* address, T value), old + value)
ATOMIC(atomicOr, (T* address, T value), old | value)
ATOMIC(atomicMax, (T* address, T value), max(old, value))
ATOMIC(atomicCAS, (T* address, T expected, T value), old == expected ? value : old)
