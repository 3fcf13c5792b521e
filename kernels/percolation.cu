// Fires on bit planes. A block takes a mask, since a fire is thousands of dependent steps.
// A warp holds a 32 x 32 tile and a margin of 16 in registers, two 64-bit rows to a lane, so it
// can run 16 steps alone and still get its tile right. Each round does that for the tiles that
// the fire can reach, and only then publishes them.
#include "bit_planes.cuh"

constexpr int MARGIN = 16, BURNT_OUT = 0x7fffffff;

INLINE u64 window_row(const Plane& plane, const u32* bits, int strip, int y) {
    return plane.word(bits, strip - 1, y) >> 16 | u64(plane.word(bits, strip, y)) << 16 |
           u64(plane.word(bits, strip + 1, y)) << 48;
}

INLINE u64 widen(u64 row) { return row | row << 1 | row >> 1; }

// queues: for each tile the round for which it was last queued, then two lists of tiles.
KERNEL(256) burn(const i64* masks, const u32* bits, u32* burnt, u32* updates, int* queues, int* durations) {
    __shared__ int lengths[2];
    const Plane plane(masks, blockIdx.y);
    const int tiles = plane.tiles(), warps = blockDim.x >> 5;
    int* queued = queues + 3 * plane.first_tile;
    for (int tile = threadIdx.x; tile < tiles; tile += blockDim.x) queued[tile] = 0, queued[tiles + tile] = tile;
    if (threadIdx.x < 2) lengths[threadIdx.x] = threadIdx.x ? 0 : tiles;
    const u32 own = lane() >= 8 && lane() < 24 ? ALL_LANES : 0;  // the lanes that hold the tile

    int duration = 0;
    for (int round = 0;; ++round) {
        __syncthreads();
        const int length = lengths[round & 1];
        if (!length) break;
        const int* active = queued + tiles * (1 + (round & 1));
        int* waiting = queued + tiles * (2 - (round & 1));

        for (int slot = warp(); slot < length; slot += warps) {
            const int tile = active[slot], strip = tile / plane.bands, band = tile % plane.bands;
            const int y = 32 * band - MARGIN + 2 * lane();
            const u64 upper_fuel = window_row(plane, bits, strip, y), lower_fuel = window_row(plane, bits, strip, y + 1);
            u64 upper = window_row(plane, burnt, strip, y), lower = window_row(plane, burnt, strip, y + 1);
            const auto unburnt = [&] { return u32((upper ^ upper_fuel | lower ^ lower_fuel) >> 16) & own; };

            if (__any_sync(ALL_LANES, upper | lower ? 1 : 0) && __any_sync(ALL_LANES, unburnt())) {
                u32 front = 0;
                int last = 0;
#pragma unroll
                for (int step = 1; step <= MARGIN; ++step) {
                    // Lanes 0 and 31 get their own row back, which adds nothing.
                    const u64 both = upper | lower;
                    const u64 above = __shfl_up_sync(ALL_LANES, lower, 1), below = __shfl_down_sync(ALL_LANES, upper, 1);
                    const u64 new_upper = widen(both | above) & upper_fuel, new_lower = widen(both | below) & lower_fuel;
                    front = u32((new_upper ^ upper | new_lower ^ lower) >> 16) & own;
                    if (front) last = step;
                    upper = new_upper, lower = new_lower;
                }
                if (last) duration = max(duration, 1 + round * MARGIN + last);
                const bool burnt_out = !__any_sync(ALL_LANES, unburnt());

                // Nine lanes each ask whether the front is within reach of one of the nine tiles.
                const u32 left = __ballot_sync(ALL_LANES, front << 16), right = __ballot_sync(ALL_LANES, front >> 16);
                const int dx = lane() / 3 - 1, dy = lane() % 3 - 1, other = tile + dx * plane.bands + dy;
                const u32 rows = (dx <= 0 ? left : 0) | (dx >= 0 ? right : 0);
                const bool reached = rows & (dy < 0 ? 0xffff : dy > 0 ? 0xffff0000 : ALL_LANES);
                if (lane() < 9 && u32(strip + dx) < u32(plane.strips) && u32(band + dy) < u32(plane.bands)) {
                    const bool done = other == tile && burnt_out;
                    if ((reached || done) && atomicMax(queued + other, done ? BURNT_OUT : round + 1) <= round && !done)
                        waiting[atomicAdd(lengths + (~round & 1), 1)] = other;
                }
            }
            if (own && y < plane.height) updates[plane.index(strip, y)] = upper >> 16;
            if (own && y + 1 < plane.height) updates[plane.index(strip, y + 1)] = lower >> 16;
        }
        __syncthreads();

        if (threadIdx.x == 0) lengths[round & 1] = 0;
        for (int slot = warp(); slot < length; slot += warps) {
            const int strip = active[slot] / plane.bands, y = active[slot] % plane.bands * 32 + lane();
            if (y < plane.height) burnt[plane.index(strip, y)] = updates[plane.index(strip, y)];
        }
    }
    duration = warp_max(duration);
    if (lane() == 0 && duration) atomicMax(durations + blockIdx.y, duration);
}
