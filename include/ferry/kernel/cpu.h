/* The definitions of <ferry/kernel.h> for `host` and `process`. */
#ifndef FERRY_KERNEL_CPU_H
#define FERRY_KERNEL_CPU_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

/* The library finds kernels and their parameters by this exact text in the preprocessed file. */
#define FERRY_KERNEL __attribute__((__visibility__("default"), __used__))
#define FERRY_FUNCTION static inline
#define FERRY_GLOBAL

/* NOLINTBEGIN(bugprone-macro-parentheses): `i` is a declarator. */
#if defined(FERRY_CHECK_)
/* Internal: returns this thread's next iteration on `host:check`, or UINT64_MAX at the end. */
uint64_t ferry_next_(uint64_t *loop);
#define FERRY_FOR(i, n)                                                                            \
    for (uint64_t ferry_loop_[4] = {(uint64_t)(n)}, i;                                             \
         (i = ferry_next_(ferry_loop_)) != UINT64_MAX;)
#elif defined(FERRY_FROM_SOURCE_)
#include <ferry/kernel/cpu/shared.h>
#elif !defined(_OPENMP)
#define FERRY_FOR(i, n) _Pragma("omp simd") for (uint64_t i = 0; i < (uint64_t)(n); i++)
#else
/* For a shared object that the user builds with OpenMP. */
#define FERRY_FOR(i, n)                                                                            \
    _Pragma(                                                                                       \
        "omp parallel for simd schedule(static) num_threads(ferry_threads_)") for (uint64_t i = 0; \
                                                                                   i <             \
                                                                                   (uint64_t)(n);  \
                                                                                   i++)

/* Internal: the device calls ferry_set_threads_() to say how many threads share the loops. */
__attribute__((__weak__, __visibility__("hidden"))) __thread int ferry_threads_ = 1;
#ifdef __cplusplus
extern "C"
#endif
    __attribute__((__weak__, __visibility__("default"))) void
    ferry_set_threads_(int count)
{
    ferry_threads_ = count;
}
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
