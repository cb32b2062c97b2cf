/** @defgroup ferry_kernel_files Kernel files
 * @details
 * A kernel file includes `<ferry/kernel.h>`, which provides four macros, the types of `<stdint.h>`
 * and the usual maths functions. The same file builds for every device.
 * @code
 * FERRY_KERNEL void scale(FERRY_GLOBAL float *x, float by, uint64_t n)
 * {
 *     FERRY_FOR(i, n) x[i] *= by;
 * }
 * @endcode
 *
 * The macros are:
 *  - `FERRY_KERNEL`: begins a function that can be launched.
 *  - `FERRY_FUNCTION`: begins a helper function that kernels call.
 *  - `FERRY_GLOBAL`: qualifies the target type of a pointer into a buffer.
 *  - `FERRY_FOR(i, n)`: runs the next statement for each `uint64_t i` below `n`. By using it, you
 *    promise that the iterations are independent: none reads what another writes, and none leaves
 *    the loop by `break`, `goto` or `return`. These loops cannot be nested. `host` and `process`
 *    vectorise the loop and share it among their cores, unless they detect a broken promise.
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
