/* All that ferry asks of jemalloc.
 *
 * The copy that is linked here is private (see jemalloc.cmake): it is not the application's
 * malloc, and is configured only for memory that the CPU may be unable to touch.
 */
#include "pool/backing/arena.h"

#include "pool/base/error.h"

#include <jemalloc/jemalloc.h>
#include <stdio.h>
#include <stdlib.h>

void *ferry_je_mallocx(size_t bytes, int flags) __attribute__((visibility("hidden")));
void ferry_je_dallocx(void *address, int flags) __attribute__((visibility("hidden")));
int ferry_je_mallctl(const char *name, void *old, size_t *old_size, void *fresh, size_t fresh_size)
    __attribute__((visibility("hidden")));

/* Read last, so it overrides /etc/malloc.conf.
 *   junk, zero       would write to device memory
 *   retain           would ask for more than is needed, and keep it
 *   *_decay_ms       empty extents go back at once, where large buffers can use them
 *   tcache           would hand device addresses to other arenas */
const char *ferry_je_malloc_conf_2_conf_harder =
    "junk:false,zero:false,retain:false,dirty_decay_ms:0,muzzy_decay_ms:0,"
    "tcache:false,narenas:1,background_thread:false,stats_print:false";

/* jemalloc's view of the environment: MALLOC_CONF is meant for the application's allocator. */
char *ferry_je_secure_getenv(const char *name);
char *ferry_je_secure_getenv(const char *name)
{
    (void)name;
    return NULL;
}

/* The argument of experimental.arenas_create_ext, which the public header leaves out. */
struct arena_config {
    extent_hooks_t *hooks;
    bool metadata_use_hooks;
};

struct arena {
    extent_hooks_t hooks;
    struct extents *extents;
    struct extent *taken; /* by the allocation in progress, and not given back */
    unsigned index;
};

static void *take_hook(extent_hooks_t *hooks, void *wanted, size_t bytes, size_t align, bool *zero,
                       bool *commit, unsigned index)
{
    (void)index;
    if (wanted || *zero)
        return NULL;
    struct arena *arena = CONTAINER_OF(hooks, struct arena, hooks);
    struct extent *extent = extent_take(arena->extents, bytes, align);
    if (!extent)
        return NULL;
    arena->taken = extent;
    *commit = true;
    return extent->start;
}

/* With no hook to split or merge, an extent comes back just as it was taken. */
static bool give_hook(extent_hooks_t *hooks, void *start, size_t bytes, bool committed,
                      unsigned index)
{
    (void)bytes, (void)committed, (void)index;
    struct arena *arena = CONTAINER_OF(hooks, struct arena, hooks);
    struct extent *extent = extent_at(arena->extents, start);
    if (extent == arena->taken)
        arena->taken = NULL;
    extent_give(arena->extents, extent);
    return false; /* which means done */
}

ferry_status arena_create(struct extents *extents, struct arena **result)
{
    struct arena *arena = malloc(sizeof *arena);
    if (!arena)
        return fail_heap();
    *arena = (struct arena){.hooks = {.alloc = take_hook, .dalloc = give_hook}, .extents = extents};

    struct arena_config config = {.hooks = &arena->hooks, .metadata_use_hooks = false};
    size_t size = sizeof arena->index;
    if (ferry_je_mallctl("experimental.arenas_create_ext", &arena->index, &size, &config,
                         sizeof config) != 0) {
        free(arena);
        return fail(FERRY_NO_MEMORY, "cannot create an arena: the host is out of memory, or this "
                                     "process has 4,000 pools already");
    }
    *result = arena;
    return FERRY_OK;
}

char *arena_alloc(struct arena *arena, size_t bytes, size_t align)
{
    arena->taken = NULL;
    char *address = ferry_je_mallocx(bytes, MALLOCX_ARENA(arena->index) | MALLOCX_TCACHE_NONE |
                                                MALLOCX_LG_ALIGN(__builtin_ctzl(align)));
    /* jemalloc drops an extent for which it cannot map its own records. */
    if (!address && arena->taken)
        extent_give(arena->extents, arena->taken);
    return address;
}

void arena_free(struct arena *arena, char *address)
{
    ferry_je_dallocx(address, MALLOCX_ARENA(arena->index) | MALLOCX_TCACHE_NONE);
}

void arena_destroy(struct arena *arena)
{
    char name[32];
    snprintf(name, sizeof name, "arena.%u.destroy", arena->index);
    ferry_je_mallctl(name, NULL, NULL, NULL, 0);
    free(arena);
}
