// Preloaded, this adds up the CPU time that threads spend after letting go of the GIL.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <time.h>

static __thread long long since, freed_here;
static long long freed_anywhere;  // written only with the GIL

static long long cpu_time(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

void* PyEval_SaveThread(void) {
    static void* (*real)(void);
    if (!real) real = dlsym(RTLD_NEXT, "PyEval_SaveThread");
    since = cpu_time(CLOCK_THREAD_CPUTIME_ID);
    return real();
}

void PyEval_RestoreThread(void* state) {
    static void (*real)(void*);
    if (!real) real = dlsym(RTLD_NEXT, "PyEval_RestoreThread");
    real(state);
    const long long freed = since ? cpu_time(CLOCK_THREAD_CPUTIME_ID) - since : 0;
    freed_here += freed, freed_anywhere += freed, since = 0;
}

// Nanoseconds of CPU time, and those of them with the GIL.
void read_clocks(int whole_process, long long* out) {
    out[0] = cpu_time(whole_process ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID);
    out[1] = out[0] - (whole_process ? freed_anywhere : freed_here);
}
