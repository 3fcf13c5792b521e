// The long part of XXH3 (github.com/Cyan4973/xxHash, doc/xxhash_spec.md), for arrays that stay on the device.
// The sums within each KB are made in parallel. Only their scrambling goes in turn.
#include "common.cuh"

constexpr int STRIPES = 16, AT_ONCE = 128;  // a KB is 16 stripes of 8 words

// The caller's array may begin at any byte.
INLINE u64 word_at(const u8* bytes) {
    if ((u64)bytes % 8 == 0) return *(const u64*)bytes;
    u64 word = 0;
    for (int k = 0; k < 8; ++k) word |= u64(bytes[k]) << 8 * k;
    return word;
}

INLINE u64 share(const u8* stripe, const u8* secret, int column) {
    const u64 keyed = word_at(stripe + 8 * column) ^ word_at(secret + 8 * column);
    return word_at(stripe + 8 * (column ^ 1)) + (keyed & 0xffffffff) * (keyed >> 32);
}

// One block. `accumulators` holds the 8 that the hash begins with, and gets those that it ends with.
KERNEL(1024) accumulate_hash(const u8* bytes, i64 size, const u8* secret, u64* accumulators) {
    __shared__ u64 sums[AT_ONCE][8];
    const int column = threadIdx.x % 8, row = threadIdx.x / 8;
    const i64 stripes = (size - 1) / 64, whole = stripes / STRIPES;
    u64 value = row ? 0 : accumulators[column];
    for (i64 first = 0; first <= whole; first += AT_ONCE) {
        const i64 stripe = (first + row) * STRIPES;
        u64 sum = 0;
        for (int k = 0; k < STRIPES && stripe + k < stripes; ++k) sum += share(bytes + 64 * (stripe + k), secret + 8 * k, column);
        sums[row][column] = sum;
        __syncthreads();
        if (row == 0) {
            const u64 key = word_at(secret + 128 + 8 * column);
            for (int k = 0; k < AT_ONCE && first + k <= whole; ++k) {
                value += sums[k][column];
                if (first + k < whole) value = (value ^ value >> 47 ^ key) * 0x9e3779b1;
            }
        }
        __syncthreads();
    }
    if (row == 0) accumulators[column] = value + share(bytes + size - 64, secret + 121, column);
}
