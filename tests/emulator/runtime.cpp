// Runs a kernel with a fiber for each thread. Blocks and warps go in a seeded order, and a warp
// runs as far ahead as its barriers allow.
//
// Kernels built with -fsanitize=thread call the hooks below at every access. Those check bounds
// and alignment, report unordered accesses to one address, and switch threads at random.
#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <random>
#include <unordered_map>
#include <vector>

struct Dim { unsigned x, y, z; };
Dim threadIdx, blockIdx, blockDim, gridDim;
long long arguments[32];

extern char __start_block_shared[] __attribute__((weak)), __stop_block_shared[] __attribute__((weak));
extern char __ehdr_start[] __attribute__((visibility("hidden"))), _end[] __attribute__((visibility("hidden")));

namespace {

constexpr int MAX_THREADS = 1024, STACK = 32 << 10;

struct Fiber { jmp_buf start, paused; bool running; };
struct Warp { unsigned long long values[2][33]; int arrived, turn, epoch; };
struct Access { int block = -1, thread, epoch, warp_epoch; bool atomic; };
struct History { Access write, read; };

alignas(64) char stacks[MAX_THREADS][STACK + 64];
Fiber fibers[MAX_THREADS];
Warp warps[MAX_THREADS / 32];
jmp_buf launcher;
std::vector<int> ready, at_barrier;
std::unordered_map<const void*, History> global_history, shared_history;
std::minstd_rand dice;
void (*kernel)();
const long long* buffers;
int buffer_count, made, alive, block, epoch;
char message[200];

[[noreturn]] void fail(const char* what) {
    snprintf(message, sizeof message, "%s in thread %u of block (%u, %u, %u)", what, threadIdx.x, blockIdx.x, blockIdx.y, blockIdx.z);
    _longjmp(launcher, 1);
}

[[noreturn]] void run_next() {
    if (ready.empty() && int(at_barrier.size()) == alive) {
        if (!alive) _longjmp(launcher, 1);
        ++epoch;
        ready.swap(at_barrier);
    }
    if (ready.empty()) fail("a barrier or shuffle that some threads never reach");
    Fiber& fiber = fibers[threadIdx.x = ready.back()];
    ready.pop_back();
    _longjmp(fiber.running ? fiber.paused : fiber.start, 1);
}

void pause() {
    if (!_setjmp(fibers[threadIdx.x].paused)) run_next();
}

void fiber_main() {
    if (!_setjmp(fibers[made].start)) _longjmp(launcher, 1);
    fibers[threadIdx.x].running = true;
    kernel();
    --alive;
    run_next();
}

void make_fibers(int count) {
    static ucontext_t context;
    for (; made < count; ++made) {
        getcontext(&context);
        context.uc_stack = {stacks[made], 0, STACK};
        makecontext(&context, fiber_main, 0);
        if (!_setjmp(launcher)) setcontext(&context);
    }
}

void run_block() {
    if (__start_block_shared) memset(__start_block_shared, 0xa5, __stop_block_shared - __start_block_shared);
    shared_history.clear();
    std::vector<int> order(blockDim.x / 32);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), dice);
    ready.clear(), at_barrier.clear();
    for (int warp : order) {
        warps[warp] = {};
        for (int lane = 0, turn = dice(); lane < 32; ++lane) ready.push_back(32 * warp + (lane ^ (turn & 31)));
    }
    for (int thread : ready) fibers[thread].running = false;
    alive = blockDim.x;
    if (!_setjmp(launcher)) run_next();
}

bool races(const Access& earlier, const Access& now) {
    if (earlier.block < 0 || (earlier.atomic && now.atomic)) return false;
    if (earlier.block != now.block) return true;
    if (earlier.epoch != now.epoch || earlier.thread == now.thread) return false;
    return earlier.thread / 32 != now.thread / 32 || earlier.warp_epoch == now.warp_epoch;
}

void check(const void* pointer, int size, bool write, bool atomic) {
    const char* address = (const char*)pointer;
    const bool shared = address >= __start_block_shared && address < __stop_block_shared;
    if (!shared && address >= __ehdr_start && address < _end) return;  // stacks, arguments, constants
    bool inside = shared;
    for (int k = 0; k < buffer_count; ++k)
        inside |= (long long)address >= buffers[2 * k] && (long long)address + size <= buffers[2 * k + 1];
    if (!inside) fail("an access outside the kernel's arguments");
    if ((long long)address % size) fail("a misaligned access");
    if ((write || atomic) && !ready.empty() && dice() % 4 == 0) {
        ready.push_back(threadIdx.x);
        std::swap(ready.back(), ready[dice() % ready.size()]);
        pause();
    }
    const Access now{block, int(threadIdx.x), epoch, warps[threadIdx.x / 32].epoch, atomic};
    History& history = (shared ? shared_history : global_history)[address];
    if (races(history.write, now) || (write && races(history.read, now))) fail("a data race");
    (write ? history.write : history.read) = now;
}

}  // namespace

bool checked;  // set by a build with -fsanitize=thread

void __syncthreads() {
    at_barrier.push_back(threadIdx.x);
    pause();
}

// Entry 32 holds the lanes' votes. Two sets of values let early lanes bring their next one.
const unsigned long long* exchange(unsigned long long value) {
    const int me = threadIdx.x;
    Warp& warp = warps[me / 32];
    unsigned long long* values = warp.values[warp.turn & 1];
    values[me % 32] = value;
    values[32] = (warp.arrived ? values[32] : 0) | (value & 1) << me % 32;
    if (++warp.arrived < 32) {
        pause();
    } else {
        warp.arrived = 0, ++warp.turn;
        for (int other = 1; other < 32; ++other) ready.push_back(me ^ other);
    }
    return values;
}

void __syncwarp() {
    Warp& warp = warps[threadIdx.x / 32];
    warp.epoch += warp.arrived == 31;
    exchange(0);
}

void atomic_access(const void* address, int size) {
    if (checked) check(address, size, true, true);
}

#define HOOKS(size)                                                                                    \
    extern "C" void __tsan_read##size(void* address) { check(address, size, false, false); }          \
    extern "C" void __tsan_write##size(void* address) { check(address, size, true, false); }          \
    extern "C" void __tsan_volatile_read##size(void* address) { check(address, size, false, true); }  \
    extern "C" void __tsan_volatile_write##size(void* address) { check(address, size, true, true); }
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
extern "C" void __tsan_read_range(void* address, long) { check(address, 1, false, false); }
extern "C" void __tsan_write_range(void* address, long) { check(address, 1, true, false); }
extern "C" void __tsan_init() { checked = true; }

// `bounds` are the first and past-the-end addresses of each array. Returns an error, or nothing.
extern "C" __attribute__((visibility("default"))) const char* launch(
    void (*entry)(), const long long* values, int count, const long long* bounds, int arrays,
    unsigned across, unsigned down, unsigned deep, unsigned threads, unsigned seed) {
    kernel = entry, buffers = bounds, buffer_count = arrays;
    std::copy_n(values, count, arguments);
    gridDim = {across, down, deep}, blockDim = {threads, 1, 1};
    dice.seed(seed + 1);
    make_fibers(threads);
    global_history = {};
    message[0] = 0;
    std::vector<int> order(across * down * deep);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), dice);
    for (size_t k = 0; k < order.size() && !message[0]; ++k) {
        block = order[k];
        blockIdx = {block % across, block / across % down, block / across / down};
        run_block();
    }
    return message;
}
