/* Counts allocations through a sanitizer's hook, or else by wrapping glibc's allocator. */
#include "heap.h"

#include "fixture.h"

#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

static _Atomic uint64_t allocations;

uint64_t count_heap_allocations(void)
{
    return allocations;
}

#ifdef TEST_SANITIZED

int __sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const volatile void *, size_t),
                                              void (*on_free)(const volatile void *));

static void note_malloc(const volatile void *block, size_t bytes)
{
    (void)block, (void)bytes;
    /* Relaxed, so that counting gives ThreadSanitizer no ordering that would hide a race. */
    atomic_fetch_add_explicit(&allocations, 1, memory_order_relaxed);
}

static void note_free(const volatile void *block)
{
    (void)block;
}

__attribute__((constructor)) static void install_hooks(void)
{
    __sanitizer_install_malloc_and_free_hooks(note_malloc, note_free);
}

void count_no_allocations_of_a_driver(void)
{
    if (device_has(FERRY_NATIVE) || device_is_remote())
        cr_skip_test("a sanitizer's hook cannot tell the driver's allocations from the library's");
}

#else

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *block, size_t bytes);
void *__libc_memalign(size_t align, size_t bytes);

/* The code whose calls count. */
static _Atomic uintptr_t callers_start, callers_end = UINTPTR_MAX;

static int find_library(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (size_t i = 0; strstr(object->dlpi_name, "libferry.so") && i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_LOAD && (object->dlpi_phdr[i].p_flags & PF_X)) {
            callers_start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
            callers_end = callers_start + object->dlpi_phdr[i].p_memsz;
            return 1;
        }
    return 0;
}

void count_no_allocations_of_a_driver(void)
{
    if (!device_has(FERRY_NATIVE) && !device_is_remote())
        return;
    EQUAL(dl_iterate_phdr(find_library, NULL), 1);
    uint64_t before = allocations;
    OK(ferry_pool_destroy(new_pool(0, 0)));
    HOLDS(allocations > before);
}

static void note_call(void *caller)
{
    if ((uintptr_t)caller >= callers_start && (uintptr_t)caller < callers_end)
        allocations++;
}

#pragma GCC visibility push(default)

void *malloc(size_t bytes)
{
    note_call(__builtin_return_address(0));
    return __libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes)
{
    note_call(__builtin_return_address(0));
    return __libc_calloc(count, bytes);
}

void *realloc(void *block, size_t bytes)
{
    note_call(__builtin_return_address(0));
    return __libc_realloc(block, bytes);
}

void *aligned_alloc(size_t align, size_t bytes)
{
    note_call(__builtin_return_address(0));
    return __libc_memalign(align, bytes);
}

int posix_memalign(void **block, size_t align, size_t bytes)
{
    note_call(__builtin_return_address(0));
    *block = __libc_memalign(align, bytes);
    return *block ? 0 : ENOMEM;
}

#pragma GCC visibility pop

#endif
