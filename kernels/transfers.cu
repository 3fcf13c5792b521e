// Images into planes, masks out as bits, and words out as runs of equal ones.
#include "common.cuh"

// Each thread turns four interleaved pixels into one word of each plane.
KERNEL(256) split_channels(const u8* interleaved, int quads, u8* planes) {
    const int quad = grid_thread();
    if (quad >= quads) return;
    const u32* source = (const u32*)interleaved + 3ll * quad;
    const u32 a = source[0], b = source[1], c = source[2];
    u32* target = (u32*)planes + quad;
    target[0] = __byte_perm(__byte_perm(a, b, 0x0630), c, 0x5210);
    target[quads] = __byte_perm(__byte_perm(a, b, 0x0741), c, 0x6210);
    target[2ll * quads] = __byte_perm(__byte_perm(a, b, 0x0052), c, 0x7410);
}

// A warp votes on 32 pixels of a row.
KERNEL(256) pack_rows(const u8* mask, const i64* table, const i64* starts, u32* words) {
    const Image image(table, blockIdx.y);
    const int count = (image.width + 31) >> 5;
    for (int y = grid_warp(); y < image.height; y += grid_warps()) {
        const u8* row = mask + image.offset + y * image.width;
        for (int k = 0, x = lane(); k < count; ++k, x += 32) {
            const u32 word = __ballot_sync(ALL_LANES, x < image.width && row[x]);
            if (lane() == 0) words[starts[blockIdx.y] + y * count + k] = word;
        }
    }
}

// A warp walks through one piece of the words, and visits each run's number, place and word.
// Returns the number of runs.
template <typename Visit>
INLINE int each_run(const u32* words, const i64* starts, Visit visit) {
    const u32* piece = words + starts[grid_warp()];
    const int length = starts[grid_warp() + 1] - starts[grid_warp()];
    int count = 0;
    for (int first = 0; first < length; first += 32) {
        const int at = first + lane();
        const bool begins = at < length && (at == 0 || piece[at] != piece[at - 1]);
        const u32 votes = __ballot_sync(ALL_LANES, begins);
        if (begins) visit(count + __popc(votes & ((1u << lane()) - 1)), at, piece[at]);
        count += __popc(votes);
    }
    return count;
}

KERNEL(256) count_runs(const u32* words, const i64* starts, int pieces, int* counts) {
    if (grid_warp() >= pieces) return;
    const int count = each_run(words, starts, [](int, int, u32) {});
    if (lane() == 0) counts[grid_warp()] = count;
}

KERNEL(256) list_runs(const u32* words, const i64* starts, int pieces, const i64* firsts, u32* runs) {
    if (grid_warp() >= pieces) return;
    u32* own = runs + 2 * firsts[grid_warp()];
    each_run(words, starts, [&](int run, int at, u32 word) { own[2 * run] = at, own[2 * run + 1] = word; });
}
