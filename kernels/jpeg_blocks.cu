// From entries to samples. A thread decodes one block's codes and transforms it, so coefficients never
// reach global memory. Neighbouring threads take neighbouring blocks, and their stores coalesce.
#include "jpeg.cuh"

constexpr int THREADS = 128;

// Within these, libjpeg-turbo's vector code and its plain C agree. Past them, one wraps where the other
// saturates, so the file is left to the library. No encoder gets there from 8-bit pixels.
constexpr int COEFFICIENT_BITS = 14, SAMPLE_BITS = 9;

// Where in its block, row by row, each coefficient of the stream belongs.
INLINE int unzigzag(int index) {
    const bool late = index >= 36;  // the second half mirrors the first
    int along = late ? 63 - index : index, diagonal = 0;
    while (along > diagonal) along -= ++diagonal;
    const int row = diagonal & 1 ? along : diagonal - along, place = 8 * row + diagonal - row;
    return late ? 63 - place : place;
}

// The inverse DCT of Loeffler, Ligtenberg and Moschytz with 13-bit constants, rounded by SHIFT bits.
// It is unsigned so that values past the limits wrap.
template <int SHIFT>
INLINE void transform(int (&v)[8]) {
    const u32 a = v[7], b = v[5], c = v[3], d = v[1], half = 1 << (SHIFT - 1);
    const u32 turn = u32(v[2] + v[6]) * 4433, near = turn + u32(v[2]) * 6270, far = turn - u32(v[6]) * 15137;
    const u32 sum = (u32(v[0] + v[4]) << 13) + half, difference = (u32(v[0] - v[4]) << 13) + half;
    const u32 even[4] = {sum + near, difference + far, difference - far, sum - near};
    const u32 all = (a + b + c + d) * 9633, ad = (a + d) * 7373, bc = (b + c) * 20995;
    const u32 ac = all - (a + c) * 16069, bd = all - (b + d) * 3196;
    const u32 odd[4] = {d * 12299 - ad + bd, c * 25172 - bc + ac, b * 16819 - bc + bd, a * 2446 - ad + ac};
#pragma unroll
    for (int k = 0; k < 4; ++k) v[k] = int(even[k] + odd[k]) >> SHIFT, v[7 - k] = int(even[k] - odd[k]) >> SHIFT;
}

// Two neighbours in a row of a block. Each thread's pairs lie in a bank of its own.
union Pair {
    u32 both;
    i16 half[2];
};

// Not 0 if a value is outside -2^BITS to 2^BITS.
template <int BITS>
INLINE u32 excess(int value) { return u32(value + (1 << BITS)) & ~0u << (BITS + 1); }

// blockIdx.y is the file, and blockIdx.z the component.
KERNEL(128) decode_blocks(const u8* streams, const i64* entries, const i64* files, const u32* codes, const u8* steps,
                          const int* irregular, u8* samples, int* overflows) {
    __shared__ Code code;
    __shared__ int meanings[64];  // of each coefficient: its step << 6 | its place
    __shared__ Pair work[32][THREADS];
    const File& file = ((const File*)files)[blockIdx.y];
    const int component = blockIdx.z, me = threadIdx.x;
    const int wide = component ? 0 : file.wide - 1, tall = component ? 0 : file.tall - 1;  // as shifts
    const int across = file.units_across << wide, blocks = file.units() << (wide + tall);
    if (irregular[blockIdx.y] || component >= file.components || blockIdx.x * THREADS >= blocks) return;
    copy_code(code, codes, file.codes[2 * component + 1]);
    if (me < 64) meanings[me] = steps[64 * file.steps[component] + me] << 6 | unzigzag(me);
    __syncthreads();

    const Entry* own = (const Entry*)entries + file.first_block + (component ? file.luma_blocks() + component - 1 : 0);
    const int unit_blocks = file.unit_blocks();
    u64* plane = (u64*)(samples + file.plane(component));
    Reader reader{(const u32*)(streams + file.stream)};
    u32 over = 0;
    for (int block = grid_thread(); block < blocks; block += grid_threads()) {
        const int y = block / across, x = block - y * across;
        const int unit = (y >> tall) * (across >> wide) + (x >> wide);
        const Entry entry = own[unit * unit_blocks + ((y & tall) << wide) + (x & wide)];
        reader.seek(entry.at);
#pragma unroll
        for (int k = 0; k < 32; ++k) work[k][me].both = 0;
        const auto put = [&](int index, int value) {
            const int meaning = meanings[index], coefficient = value * (meaning >> 6);
            over |= excess<COEFFICIENT_BITS>(coefficient);
            work[meaning >> 1 & 31][me].half[meaning & 1] = coefficient;
        };
        put(0, entry.dc);
        for (int next = 1; next < 64;) {
            const u32 window = reader.window();
            const Symbol symbol = code.read(window);
            reader.skip(symbol.bits());
            next += symbol.advance();
            if (next <= 64) put(next - 1, symbol.value(window));
        }

#pragma unroll 1
        for (int pair = 0; pair < 4; ++pair) {
            int left[8], right[8];
            u32 any = 0;
#pragma unroll
            for (int row = 0; row < 8; ++row) {
                const u32 both = work[4 * row + pair][me].both;
                left[row] = i16(both), right[row] = int(both) >> 16, any |= both;
            }
            if (!any) continue;
            transform<11>(left), transform<11>(right);
#pragma unroll
            for (int row = 0; row < 8; ++row) {
                over |= excess<COEFFICIENT_BITS>(left[row]) | excess<COEFFICIENT_BITS>(right[row]);
                work[4 * row + pair][me].both = __byte_perm(left[row], right[row], 0x5410);
            }
        }
#pragma unroll 2
        for (int row = 0; row < 8; ++row) {
            int line[8];
#pragma unroll
            for (int pair = 0; pair < 4; ++pair) {
                const u32 both = work[4 * row + pair][me].both;
                line[2 * pair] = i16(both), line[2 * pair + 1] = int(both) >> 16;
            }
            transform<18>(line);
            u64 bytes = 0;
#pragma unroll
            for (int k = 0; k < 8; ++k) {
                over |= excess<SAMPLE_BITS>(line[k]);
                bytes |= u64(clamp(line[k] + 128, 0, 255)) << 8 * k;
            }
            plane[(8 * y + row) * across + x] = bytes;
        }
    }
    if (over) atomicOr(overflows + blockIdx.y, 1);
}
