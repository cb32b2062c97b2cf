/* Chooses how many slots a run uses under STRATEGY_SHARED.
 *
 * One slot for each core is best while the copies are the bottleneck. A slow kernel gets all slots,
 * so that the device never waits for a slot to wake. When other programs take the cores, fewer
 * slots are used: chunks keep their order, so a slot that loses its core holds up all the others.
 */
#include "async/pipeline/width.h"

/* A slot sleeps while it waits for a kernel that takes this long. */
#define SLOW_KERNEL (300 * MICROSECOND)
#define SLOW_KERNEL_COUNT 2

/* A pause this long, beyond what the device and the copies took, is a *stall*: another program had
 * the core. */
#define STALL MILLISECOND
#define COPY_NANOSECONDS_PER_BYTE 1 /* even into pages that are touched for the first time */

/* After `retry_delay` with no stall, one more core is tried. Each try that fails costs a stall, so
 * the delay grows with every failure. */
#define MIN_RETRY_DELAY (2 * MILLISECOND)
#define MAX_RETRY_DELAY (128 * MILLISECOND)
#define RETRY_SUCCESS_TIME (10 * MILLISECOND) /* a try that lasts this long has succeeded */

void width_begin(struct width *width, size_t depth, size_t cores, size_t chunk_bytes, uint64_t now)
{
    cores = min_size(cores, depth);
    if (width->cores != cores || now - width->last_change > MAX_RETRY_DELAY)
        *width = (struct width){.cores = cores, .free_cores = cores, .last_change = now};
    width->slots = width->free_cores;
    width->depth = depth;
    width->copy_allowance = chunk_bytes * COPY_NANOSECONDS_PER_BYTE;
    width->last_chunk = now;
    width->device_time = 0;
    width->slow_kernels = 0;
}

bool width_has_slow_kernel(const struct width *width)
{
    return width->slow_kernels >= SLOW_KERNEL_COUNT;
}

void width_adapt(struct width *width, uint64_t device_time, uint64_t now)
{
    uint64_t kernel = device_time - width->device_time;
    if (now - width->last_chunk > kernel + width->copy_allowance + STALL) {
        if (width->free_cores > 1) {
            width->free_cores--;
            width->retry_delay =
                min_size(max_size(4 * width->retry_delay, MIN_RETRY_DELAY), MAX_RETRY_DELAY);
        }
        width->last_change = now;
    } else if (width->free_cores < width->cores && now - width->last_change > width->retry_delay) {
        width->free_cores++;
        width->last_change = now;
    } else if (width->free_cores == width->cores && now - width->last_change > RETRY_SUCCESS_TIME) {
        width->retry_delay = 0;
    }
    width->last_chunk = now;
    width->device_time = device_time;

    /* One measurement is not trusted. A kernel can seem slow because it lost its core, or fast
     * because its time was counted with that of the previous kernel. */
    if (kernel >= SLOW_KERNEL)
        width->slow_kernels = (unsigned)min_size(width->slow_kernels + 1, 2 * SLOW_KERNEL_COUNT);
    else if (kernel > 0)
        width->slow_kernels -= width->slow_kernels > 0;
    width->slots = width_has_slow_kernel(width) ? width->depth : width->free_cores;
}
