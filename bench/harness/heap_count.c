/* Counts each allocation through a sanitizer's hook, or else by interposing on glibc's allocator. A
 * statistic such as mallinfo() would miss a block that is freed again. */
#include "bench/harness/heap_count.h"

#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

static _Atomic uint64_t allocations;

static void count(void)
{
    atomic_fetch_add_explicit(&allocations, 1, memory_order_relaxed);
}

#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__ ||                                 \
    __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)

/* GCC has the function but does not ship its header. */
int __sanitizer_install_malloc_and_free_hooks(void (*allocated)(const volatile void *, size_t),
                                              void (*freed)(const volatile void *));

static void on_allocation(const volatile void *block, size_t bytes)
{
    (void)block;
    (void)bytes;
    count();
}

static void on_free(const volatile void *block)
{
    (void)block;
}

static void install(void)
{
    __sanitizer_install_malloc_and_free_hooks(on_allocation, on_free);
}

#elif defined __GLIBC__

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t items, size_t item_bytes);
void *__libc_realloc(void *block, size_t bytes);
void *__libc_memalign(size_t align, size_t bytes);
void __libc_free(void *block);

/* The executable's definitions come first for every library in the process. */
#define INTERPOSE __attribute__((visibility("default")))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
INTERPOSE void *malloc(size_t bytes)
{
    count();
    return __libc_malloc(bytes);
}

INTERPOSE void *calloc(size_t items, size_t item_bytes)
{
    count();
    return __libc_calloc(items, item_bytes);
}

INTERPOSE void *realloc(void *block, size_t bytes)
{
    count();
    return __libc_realloc(block, bytes);
}

INTERPOSE void *memalign(size_t align, size_t bytes)
{
    count();
    return __libc_memalign(align, bytes);
}

INTERPOSE void *aligned_alloc(size_t align, size_t bytes)
{
    return memalign(align, bytes);
}

INTERPOSE int posix_memalign(void **block, size_t align, size_t bytes)
{
    if (align < sizeof(void *) || (align & (align - 1)) != 0)
        return EINVAL;
    void *aligned = memalign(align, bytes);
    if (aligned == NULL)
        return ENOMEM;
    *block = aligned;
    return 0;
}

/* Counts nothing, but keeps glibc's blocks from reaching a preloaded allocator's free(). */
INTERPOSE void free(void *block)
{
    __libc_free(block);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void install(void)
{
}

#else
#error "counting allocations needs glibc or a sanitizer"
#endif

const char *heap_count_start(void)
{
    install();

    /* An allocation made inside another library, by a call that the compiler cannot remove. */
    char *(*volatile duplicate)(const char *) = strdup;
    uint64_t before = heap_count();
    free(duplicate("probe"));
    return heap_count() > before ? NULL : "another allocator, such as Valgrind's, takes the calls";
}

uint64_t heap_count(void)
{
    return atomic_load_explicit(&allocations, memory_order_relaxed);
}
