// What the kernels that CuPy and cuCIM write need from CUDA C++, beside cuda.h.
#include <cassert>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <tuple>

#define __host__
#define __noinline__
#define __popcll __builtin_popcountll
#define __align__(bytes) __attribute__((aligned(bytes)))

using std::isfinite, std::isinf, std::isnan, std::signbit;
template <typename T> struct complex;
namespace thrust { template <typename T> struct complex; }
template <typename A, typename B> auto min(A a, B b) { return min<decltype(a + b)>(a, b); }
template <typename A, typename B> auto max(A a, B b) { return max<decltype(a + b)>(a, b); }

// A launch copies its arguments, since the kernel runs later.
template <typename... T> void* copied(void (*)(T...), void** values) {
    return new std::tuple<T...>{*(T*)*values++...};
}
template <typename... T> void call(void (*kernel)(T...), void* copy) {
    std::apply(kernel, *(std::tuple<T...>*)copy);
}
extern long long arguments[32];
