// Preloaded, this adds up the CPU time that threads spend without the GIL. CPython signals one
// condition whenever a thread drops the GIL, and another whenever a thread has taken it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <time.h>

static pthread_cond_t *dropped, *taken;
static __thread int is_learning;
static __thread long long since, freed_here;
static long long freed_anywhere;  // written only with the GIL

static long long cpu_time(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int pthread_cond_signal(pthread_cond_t* condition) {
    static int (*real)(pthread_cond_t*);
    if (!real) real = dlvsym(RTLD_NEXT, "pthread_cond_signal", "GLIBC_2.3.2");  // on x86-64
    if (!real) real = dlsym(RTLD_NEXT, "pthread_cond_signal");
    if (is_learning) {
        *(dropped ? &taken : &dropped) = condition;
    } else if (condition == dropped) {
        since = cpu_time(CLOCK_THREAD_CPUTIME_ID);
    } else if (condition == taken && since) {
        const long long freed = cpu_time(CLOCK_THREAD_CPUTIME_ID) - since;
        freed_here += freed, freed_anywhere += freed, since = 0;
    }
    return real(condition);
}

// Drops the GIL and takes it again, to learn the two conditions. It returns 0 if it could not.
int watch_gil(void* (*drop)(void), void (*take)(void*)) {
    is_learning = 1;
    take(drop());
    is_learning = 0;
    return dropped && taken && dropped != taken;
}

// Nanoseconds of CPU time, and those of them with the GIL.
void read_clocks(int whole_process, long long* out) {
    out[0] = cpu_time(whole_process ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID);
    out[1] = out[0] - (whole_process ? freed_anywhere : freed_here);
}
