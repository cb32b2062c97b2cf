/* Maps and warms host memory. Huge pages make the first touch about ten times cheaper. */
#include "async/os/pages.h"

#include "async/os/cgroup.h"
#include "async/os/system.h"
#include "pool/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* Linux 6.1, glibc 2.37 */
#endif

/* A cgroup, unlike the machine, keeps no memory in reserve for page tables, stacks and the heap. */
#define CGROUP_HEADROOM (8 * MIB)

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

size_t pages_capacity(void)
{
    size_t page = page_size();
    return min_size((size_t)sysconf(_SC_PHYS_PAGES), cgroup_limit("") / page) * page;
}

void pages_set_provider_limits(struct memory_provider *provider)
{
    provider->page = page_size();
    provider->capacity = provider->max_buffer = pages_capacity();
    provider->max_align = HUGE_PAGE;
    provider->shrinks = true;
}

ferry_status pages_check_available(size_t bytes)
{
    static const char field[] = "MemAvailable:";
    char text[256]; /* it is on the third line */
    file_read_start("/proc/meminfo", text, sizeof text);
    const char *found = strstr(text, field);
    size_t available = found ? strtoull(found + strlen(field), NULL, 10) * KIB : SIZE_MAX;
    if (bytes > available)
        return fail(FERRY_NO_MEMORY, "cannot obtain %zu bytes: the machine has %zu available",
                    bytes, available);

    available = cgroup_room("", bytes + CGROUP_HEADROOM);
    available -= min_size(available, CGROUP_HEADROOM);
    if (bytes > available)
        return fail(FERRY_NO_MEMORY,
                    "cannot obtain %zu bytes: the memory limit of this process's cgroup leaves %zu",
                    bytes, available);
    return FERRY_OK;
}

ferry_status pages_grow_file(int fd, size_t bytes)
{
    struct rlimit limit; /* exceeding it would raise SIGXFSZ */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur)
        return fail(FERRY_NO_MEMORY, "cannot share %zu bytes: the limit on a file's size is %zu",
                    bytes, (size_t)limit.rlim_cur);
    if (TEMP_FAILURE_RETRY(ftruncate(fd, (off_t)bytes)) != 0)
        return fail(FERRY_NO_MEMORY, "cannot create %zu bytes of shared memory: %m", bytes);
    return FERRY_OK;
}

ferry_status pages_create_file(const char *name, size_t bytes, int *result)
{
    int fd = fd_above_stdio(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (fd < 0)
        return fail(FERRY_NO_MEMORY, "cannot create shared memory: %m");
    /* If the system supports seals, this keeps a faulty kernel in the worker from shortening the
     * file, which would cause a SIGBUS in this process. */
    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK);
    ferry_status status = pages_grow_file(fd, bytes);
    if (status == FERRY_OK)
        *result = fd;
    else
        fd_close(&fd);
    return status;
}

ferry_status pages_reserve(size_t bytes, char **address)
{
    char *room = mmap(NULL, bytes + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return fail(FERRY_NO_MEMORY, "cannot map %zu bytes: %m", bytes);
    size_t before = -(uintptr_t)room % HUGE_PAGE;
    char *start = room + before;
    if (before > 0)
        munmap(room, before);
    munmap(start + bytes, HUGE_PAGE - before);
    *address = start;
    return FERRY_OK;
}

ferry_status pages_map(int fd, size_t bytes, char **address)
{
    return pages_map_part(fd, 0, bytes, NULL, address);
}

ferry_status pages_map_part(int fd, size_t offset, size_t bytes, char *preferred, char **address)
{
    const int access = PROT_READ | PROT_WRITE,
              flags = fd >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
    /* Avoid MAP_FIXED_NOREPLACE: ThreadSanitizer replaces an address that it does not support with
     * 0. */
    char *start = preferred ? mmap(preferred, bytes, access, flags, fd, (off_t)offset) : MAP_FAILED;
    if (start != preferred) {
        if (start != MAP_FAILED)
            munmap(start, bytes);
        ferry_status status = pages_reserve(bytes, &start);
        if (status != FERRY_OK)
            return status;
        if (mmap(start, bytes, access, flags | MAP_FIXED, fd, (off_t)offset) == MAP_FAILED) {
            error_set(FERRY_NO_MEMORY, "cannot map %zu bytes: %m", bytes);
            munmap(start, bytes);
            return FERRY_NO_MEMORY;
        }
    }
    madvise(start, bytes, MADV_HUGEPAGE);
    madvise(start, bytes, MADV_DONTFORK); /* a fork would make every page fault again */
    *address = start;
    return FERRY_OK;
}

/* Other threads may be writing to these pages. An atomic addition of 0 causes a page fault just as
 * a store does, but cannot undo their writes. So it is safe to hide from the sanitizers. */
__attribute__((no_sanitize("address", "thread"))) static void touch_each_page(char *address,
                                                                              size_t bytes)
{
    size_t page = page_size();
    for (size_t offset = 0; offset < bytes; offset += page)
        __atomic_fetch_add((volatile char *)address + offset, 0, __ATOMIC_RELAXED);
}

ferry_status pages_warm(char *address, size_t bytes)
{
    if (TEMP_FAILURE_RETRY(madvise(address, bytes, MADV_POPULATE_WRITE)) == 0)
        return FERRY_OK;
    /* Linux before 5.14 and gVisor do not know the advice, and a seccomp filter may refuse it. */
    if (errno != EINVAL && errno != ENOSYS && errno != EPERM)
        return fail(FERRY_NO_MEMORY, "cannot populate %zu bytes of memory: %m", bytes);
    touch_each_page(address, bytes);
    return FERRY_OK;
}

void pages_make_huge(char *address, size_t bytes)
{
    /* MADV_COLLAPSE needs one populated page in each huge page. If it fails, small pages are
     * used. */
    size_t page = page_size();
    for (size_t offset = 0; offset + HUGE_PAGE <= bytes; offset += HUGE_PAGE)
        madvise(address + offset, page, MADV_POPULATE_WRITE);
    madvise(address, bytes, MADV_COLLAPSE);
}

static ferry_status alloc_region(struct memory_provider *provider, struct region *region)
{
    (void)provider;
    ferry_status status = pages_check_available(region->bytes);
    if (status == FERRY_OK)
        status = pages_map(-1, region->bytes, &region->base);
    region->device_address = (uintptr_t)region->base;
    return status;
}

static ferry_status warm_region(struct memory_provider *provider, struct region *region,
                                size_t offset, size_t bytes)
{
    (void)provider;
    ferry_status status = pages_check_available(bytes);
    return status == FERRY_OK ? pages_warm(region->base + offset, bytes) : status;
}

static void free_region(struct memory_provider *provider, struct region *region, size_t offset,
                        size_t bytes)
{
    (void)provider;
    munmap(region->base + offset, bytes);
}

void pages_init_provider(struct memory_provider *provider)
{
    pages_set_provider_limits(provider);
    provider->alloc = alloc_region;
    provider->warm = warm_region;
    provider->free = free_region;
}
