/* What a kernel file includes: four macros, the <stdint.h> types and the usual maths. One such file
 * builds for every device.
 *     FERRY_KERNEL void scale(FERRY_GLOBAL float *x, float by, uint64_t n)
 *     {
 *         FERRY_FOR(i, n) x[i] *= by;
 *     }
 *
 *  - FERRY_KERNEL: begins a function that can be launched.
 *  - FERRY_FUNCTION: begins a helper that kernels call.
 *  - FERRY_GLOBAL: qualifies what a pointer into a buffer points at.
 *  - FERRY_FOR(i, n): runs the next statement for each `uint64_t i` below `n`, and promises that
 *    the iterations are independent: none reads what another writes, and none leaves by `break`,
 *    `goto` or `return`. It may not stand inside another. `host` and `process` vectorise it and
 *    share it among their cores, unless they find that it breaks the promise.
 */
#ifndef FERRY_KERNEL_H
#define FERRY_KERNEL_H

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)
#include <ferry/kernel/opencl.h>
#elif defined(__CUDACC__)
#include <ferry/kernel/cuda.h>
#else
#include <ferry/kernel/cpu.h>
#endif

#endif
