// From a JPEG's bytes to an entry for each of its blocks. One CUDA block takes one file, so its
// threads can agree through barriers alone. Whatever the standard does not allow marks the file as
// irregular, and the host's library then decides about it.
#include "jpeg.cuh"

constexpr int RESTART = 0xd0, END_OF_IMAGE = 0xd9;

// Drops stuffed zeros and markers, 16 bytes a thread. `ends` gets each segment's end, in bits.
KERNEL(256) unstuff(const u8* data, const i64* files, u8* streams, int* ends, int* irregular) {
    __shared__ u32 totals[8];
    const File& file = ((const File*)files)[blockIdx.x];
    const u8* bytes = data + (file.scan & ~15);
    const int first = file.scan & 15, stop = first + file.scan_bytes, segments = file.segments;
    u8* stream = streams + file.stream;
    ends += file.first_segment;
    int kept = 0, markers = 0;
    bool wrong = false;
    for (int tile = 0; tile < stop && markers < segments; tile += 16 * 256) {
        const int at = tile + 16 * threadIdx.x;
        Words mine = {};
        u32 ones = 0, zeros = 0, inside = 0;  // a bit for each byte; `ones` begins one earlier
        if (at < stop) {
            mine = *(const Words*)(bytes + at);
            ones = at && bytes[at - 1] == 255;
            inside = (1 << min(stop - at, 16)) - (1 << (at ? 0 : first));
#pragma unroll
            for (int k = 0; k < 16; ++k) {
                const u32 byte = mine.word[k / 4] >> k % 4 * 8 & 255;
                ones |= (byte == 255) << (k + 1), zeros |= (byte == 0) << k;
            }
        }
        // FF stands for nothing until the next byte says what it was.
        const u32 marks = ones & ~zeros & inside, keeps = ~(ones >> 1) & ~marks & inside;
        const u32 count = __popc(keeps) | __popc(marks) << 16;
        u32 before = warp_prefix(count), all = 0;
        if (lane() == 31) totals[warp()] = before + count;
        __syncthreads();
        for (int other = 0; other < 8; ++other) {
            before += other < warp() ? totals[other] : 0;
            all += totals[other];
        }
        __syncthreads();
        int to = kept + (before & 0xffff), marker = markers + (before >> 16);
#pragma unroll
        for (int k = 0; k < 16; ++k) {
            const int byte = mine.word[k / 4] >> k % 4 * 8 & 255;
            if (keeps >> k & 1) stream[to++ ^ 3] = ones >> k & 1 ? 255 : byte;
            if (marks >> k & 1 && marker < segments) {
                ends[marker++] = 8 * to;
                wrong |= byte != (marker == segments ? END_OF_IMAGE : RESTART + (marker - 1 & 7));
            }
        }
        kept += all & 0xffff, markers += all >> 16;
    }
    if (__syncthreads_or(wrong || markers < segments) && threadIdx.x == 0) irregular[blockIdx.x] = 1;
}

constexpr int PIECES = 512, LEAST_PIECE = 8 * 128, RUN_UP = 8 * 1024;
constexpr int MOST_IN_TURN = 8 << 22;  // bits; a longer stretch that never falls into step is the host's
constexpr int DC_BITS = 21;            // three sums share a word

struct State {
    int at, phase;  // the bit, and 64 * the block within its unit + the coefficient

    INLINE bool differs(State other) const { return at != other.at || phase != other.phase; }
};

// What some of the stream adds up to. From a restart marker on, it no longer depends on what came before.
struct Tally {
    u64 dc;
    int blocks;
    bool restarted;

    INLINE int dc_of(int component) const {
        constexpr u64 HALF = 1 << (DC_BITS - 1), HALVES = HALF | HALF << DC_BITS | HALF << 2 * DC_BITS;
        return int((dc + HALVES) >> DC_BITS * component & (2 * HALF - 1)) - int(HALF);
    }
};

struct Walker {
    const File& file;
    const Code* codes;
    const u32* words;
    const int* ends;

    INLINE int segment_of(int at) const {
        int low = 0;
        for (int high = at ? file.segments : 0; low < high;) {
            const int middle = (low + high) / 2;
            if (ends[middle] > at) high = middle;
            else low = middle + 1;
        }
        return low;
    }

    INLINE int blocks_through(int segment) const {
        return min((segment + 1) * file.segment_blocks, i64(file.unit_blocks() * file.units()));
    }

    // Decodes from `state` until a symbol would begin at `stop` or later. Each step moves on by a bit
    // or a segment at least. FINAL needs a true state and tally, and says if the stream is irregular.
    template <bool FINAL>
    INLINE bool walk(State& state, int stop, Tally& tally, Entry* entries = nullptr) const {
        const int luma = file.luma_blocks(), unit = file.unit_blocks();
        int segment = segment_of(state.at), block = state.phase >> 6, coefficient = state.phase & 63;
        if (segment == file.segments) return false;
        int end = ends[segment], due = blocks_through(segment);
        bool wrong = false;
        Reader reader{words};
        reader.seek(state.at);
        for (;;) {
            // Any bits may fill a segment's last byte. The earlier walks take them for codes, which does no harm.
            const int left = end - reader.at;
            const bool whole = FINAL && tally.blocks == due && coefficient == 0;
            if (left <= 0 || (whole && left < 8)) {
                wrong |= left < 0 || !whole;
                block = coefficient = 0, tally = {0, due, true};
                reader.seek(end);
                if (++segment == file.segments) break;
                end = ends[segment], due = blocks_through(segment);
                continue;
            }
            if (reader.at >= stop) break;
            const u32 window = reader.window();
            const int component = max(block - luma + 1, 0);
            const Symbol symbol = codes[2 * component + (coefficient > 0)].read(window);
            reader.skip(symbol.bits());
            if (coefficient == 0) {
                tally.dc += u64(i64(symbol.value(window))) << DC_BITS * component;
                if (FINAL && tally.blocks < due) entries[tally.blocks] = {reader.at, tally.dc_of(component)};
                ++tally.blocks;
            }
            coefficient += symbol.advance();
            if (coefficient >= 64) {
                wrong |= coefficient > 64 && symbol.size();
                coefficient = 0, block = block + 1 == unit ? 0 : block + 1;
            }
        }
        state = {reader.at, 64 * block + coefficient};
        return FINAL && wrong;
    }
};

// A thread takes a piece of the stream. It guesses its state by decoding what comes just before,
// since a Huffman decoder soon falls into step, and decodes again for as long as its predecessor ends
// otherwise. Each round settles one more piece at least. Then the tallies are summed, and a last walk
// writes the entries. (Weissenberger and Schmidt, arXiv 2111.09219.)
KERNEL(512) index_blocks(const u8* streams, const int* ends, const i64* files, const u32* codes, i64* entries,
                         int* irregular) {
    __shared__ Code tables[6];
    __shared__ State exits[PIECES];
    __shared__ Tally tallies[PIECES];
    if (irregular[blockIdx.x]) return;
    const File& file = ((const File*)files)[blockIdx.x];
    for (int k = 0; k < 2 * file.components; ++k) copy_code(tables[k], codes, file.codes[k]);
    __syncthreads();

    const Walker walker{file, tables, (const u32*)(streams + file.stream), ends + file.first_segment};
    const int me = threadIdx.x, bits = walker.ends[file.segments - 1];
    const int piece = max((bits / PIECES + 8) & ~7, LEAST_PIECE), pieces = bits / piece + 1;
    const int begin = me * piece, stop = begin + piece;
    State start{max(begin - min(piece, RUN_UP), 0), 0};
    Tally tally{};
    bool stale = me < pieces;
    if (stale && me) walker.walk<false>(start, begin, tally);
    int in_turn = 0;
    do {
        if (stale) {
            State state = start;
            walker.walk<false>(state, stop, tally = {});
            exits[me] = state, tallies[me] = tally;
        }
        __syncthreads();
        stale = me && me < pieces && start.differs(exits[me - 1]);
        if (stale) start = exits[me - 1];
    } while (__syncthreads_or(stale) && (in_turn += piece) < MOST_IN_TURN);

    if (me == 0) {
        Tally sum{};
        for (int k = 0; k < pieces; ++k) {
            const Tally next = tallies[k];
            tallies[k] = sum;
            sum = next.restarted ? next : Tally{sum.dc + next.dc, sum.blocks + next.blocks};
        }
    }
    __syncthreads();
    bool wrong = in_turn >= MOST_IN_TURN;
    if (!wrong && me < pieces) wrong = walker.walk<true>(start, stop, tally = tallies[me], (Entry*)entries + file.first_block);
    if (__syncthreads_or(wrong) && me == 0) irregular[blockIdx.x] = 1;
}
