/* All regions are parts of one file, which stays open for the next worker and so costs one
 * descriptor however many they are. A region's `handle` is its offset there. */
#include "async/backend/process/shared_memory.h"

#include "async/os/pages.h"
#include "async/os/system.h"
#include "pool/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

/* The most that a worker warms in one request, for which it has the kernel timeout. */
#define WARM_REQUEST (32 * MIB)

/* Linux lays a program out from a third of the way up to its stack, so no worker has anything at
 * a quarter. The random part keeps one device's addresses from being valid on another. */
static uint64_t choose_home(void)
{
    uint64_t stack = (uintptr_t)__builtin_frame_address(0), random;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) != sizeof random)
        random = 0;
    return round_up(stack / 4 + random % (stack / 32), HUGE_PAGE);
}

ferry_status shared_open(struct shared_memory *memory)
{
    *memory = (struct shared_memory){-1, choose_home(), .lock = PTHREAD_MUTEX_INITIALIZER};
    return pages_create_file("ferry-pool", 0, &memory->fd);
}

void shared_close(struct shared_memory *memory)
{
    fd_close(&memory->fd);
    free(memory->extracts.items);
    pthread_mutex_destroy(&memory->lock);
}

/* ---- The parts in use. All of these need `lock`. ---- */

/* After room has been made. */
static void insert(struct shared_memory *memory, size_t index, struct extract extract)
{
    struct extract *ref = &memory->extracts.items[index];
    memmove(ref + 1, ref, (memory->extracts.count++ - index) * sizeof *ref);
    *ref = extract;
}

static struct extract *holder_of(struct shared_memory *memory, size_t offset)
{
    struct extract *extract = memory->extracts.items;
    while (extract->offset + extract->bytes <= offset)
        extract++;
    return extract;
}

/* Takes the first gap that is large enough. */
static ferry_status claim(struct shared_memory *memory, size_t bytes, size_t *result)
{
    if (!VECTOR_RESERVE(&memory->extracts, 1))
        return FERRY_NO_MEMORY;
    const struct extract *used = memory->extracts.items;
    size_t offset = 0, index = 0;
    for (; index < memory->extracts.count && offset + bytes > used[index].offset; index++)
        offset = round_up(used[index].offset + used[index].bytes, HUGE_PAGE);
    if (offset + bytes > memory->file_bytes) {
        ferry_status status = pages_grow_file(memory->fd, offset + bytes);
        if (status != FERRY_OK)
            return status;
        memory->file_bytes = offset + bytes;
    }
    insert(memory, index, (struct extract){offset, .bytes = bytes});
    *result = offset;
    return FERRY_OK;
}

static void disclaim(struct shared_memory *memory, size_t offset, size_t bytes)
{
    struct extract *owner = holder_of(memory, offset);
    size_t index = (size_t)(owner - memory->extracts.items),
           passed = offset + bytes - owner->offset;
    struct extract before = {owner->offset, offset - owner->offset, owner->address};
    struct extract after = {offset + bytes, owner->bytes - passed, owner->address + passed};
    if (before.bytes > 0 && after.bytes > 0 && !VECTOR_RESERVE(&memory->extracts, 1))
        return; /* the hole has no pages, and only its addresses stay taken */

    owner = &memory->extracts.items[index];
    memmove(owner, owner + 1, (--memory->extracts.count - index) * sizeof *owner);
    if (after.bytes > 0)
        insert(memory, index, after);
    if (before.bytes > 0)
        insert(memory, index, before);
}

/* ---- Regions ---- */

/* The worker maps it elsewhere if it cannot do so at `wish.address`. */
static ferry_status map_in_worker(struct shared_memory *memory, struct worker *worker,
                                  struct extract wish, uint64_t *address)
{
    struct request map = {VERB_MAP, wish.address, wish.bytes, .offset = wish.offset};
    return worker_ask(worker, &map, memory->fd, address);
}

static ferry_status warm_in_worker(struct worker *worker, uint64_t address, size_t bytes)
{
    return worker_ask(worker, &(struct request){VERB_WARM, address, .bytes = bytes}, -1, NULL);
}

ferry_status shared_alloc_region(struct shared_memory *memory, struct worker *worker,
                                 struct region *region)
{
    size_t offset, bytes = region->bytes;
    ferry_status status = pages_check_available(bytes);
    if (status != FERRY_OK)
        return status;
    pthread_mutex_lock(&memory->lock);
    status = claim(memory, bytes, &offset);
    pthread_mutex_unlock(&memory->lock);
    if (status != FERRY_OK)
        return status;

    region->handle = (void *)offset;
    status = pages_map_part(memory->fd, offset, bytes, NULL, &region->base);
    if (status == FERRY_OK) {
        status =
            map_in_worker(memory, worker, (struct extract){offset, bytes, memory->home + offset},
                          &region->device_address);
        if (status != FERRY_OK)
            munmap(region->base, bytes);
    }
    pthread_mutex_lock(&memory->lock);
    if (status == FERRY_OK)
        holder_of(memory, offset)->address = region->device_address;
    else
        disclaim(memory, offset, bytes);
    pthread_mutex_unlock(&memory->lock);
    return status;
}

ferry_status shared_warm(struct worker *worker, struct region *region, size_t offset, size_t bytes)
{
    ferry_status status = pages_check_available(bytes);
    if (status != FERRY_OK)
        return status;
    pages_make_huge(region->base + offset, bytes);
    status = pages_warm(region->base + offset, bytes);
    return status == FERRY_OK ? warm_in_worker(worker, region->device_address + offset, bytes)
                              : status;
}

void shared_free_region(struct shared_memory *memory, struct worker *worker, struct region *region,
                        size_t offset, size_t bytes)
{
    size_t in_file = (size_t)region->handle + offset;
    worker_tell(worker,
                &(struct request){VERB_UNMAP, region->device_address + offset, .bytes = bytes});
    munmap(region->base + offset, bytes);
    /* gVisor punches no holes. There the pages stay, for the next region that claims this part. */
    fallocate(memory->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)in_file, (off_t)bytes);
    pthread_mutex_lock(&memory->lock);
    disclaim(memory, in_file, bytes);
    pthread_mutex_unlock(&memory->lock);
}

/* Page tables for the pages that there are. The pool warms the rest, or has not asked for it. */
static ferry_status warm_again(struct shared_memory *memory, struct worker *worker,
                               const struct extract *extract)
{
    ferry_status status = FERRY_OK;
    size_t end = extract->offset + extract->bytes;
    for (size_t at = extract->offset, hole = at, bytes; status == FERRY_OK; at += bytes) {
        if (at == hole) {
            off_t data = lseek(memory->fd, (off_t)at, SEEK_DATA);
            if (data < 0 && errno == ENXIO)
                break;
            /* gVisor cannot tell data from holes. Then all counts as data, up to a hole at -1. */
            at = data < 0 ? at : (size_t)data;
            hole = (size_t)lseek(memory->fd, (off_t)at, SEEK_HOLE);
        }
        if (at >= end)
            break;
        bytes = min_size(min_size(hole, end) - at, WARM_REQUEST);
        status = warm_in_worker(worker, extract->address + (at - extract->offset), bytes);
    }
    return status;
}

ferry_status shared_restore(struct shared_memory *memory, struct worker *worker)
{
    VECTOR_FOREACH(extract, &memory->extracts) {
        uint64_t address;
        ferry_status status = map_in_worker(memory, worker, *extract, &address);
        if (status == FERRY_OK && address != extract->address)
            return fail(FERRY_OVERLAP, "its worker cannot have %zu bytes at address 0x%zx again",
                        extract->bytes, (size_t)extract->address);
        if (status != FERRY_OK || (status = warm_again(memory, worker, extract)) != FERRY_OK)
            return status;
    }
    return FERRY_OK;
}
