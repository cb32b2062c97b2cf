/* Sizes, rounding, ranges and intrusive lists, which every part of the library uses. */
#ifndef POOL_BASE_BASE_H
#define POOL_BASE_BASE_H

#include <ferry.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define CACHE_LINE ((size_t)64)

/* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements may be pointers. */
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

static inline size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* Rounds `value` up to a multiple of `unit`, which must be a power of two. */
static inline size_t round_up(size_t value, size_t unit)
{
    return (value + unit - 1) & ~(unit - 1);
}

/* Whether [offset, offset + bytes) lies within [0, size). The test cannot overflow. */
static inline bool range_fits(size_t offset, size_t bytes, size_t size)
{
    return offset <= size && bytes <= size - offset;
}

static inline bool ranges_overlap(uintptr_t a, size_t a_bytes, uintptr_t b, size_t b_bytes)
{
    return a_bytes > 0 && b_bytes > 0 && (a < b ? b - a < a_bytes : a - b < b_bytes);
}

#endif
