/* Copies and fills by the host's CPU. Each is treated as a set of rows: the rows of a box, the
 * blocks of a fill, or the slices of one contiguous range. */
#include "async/core/host_copy.h"

#include "async/os/vector_copy.h"

#include <stdlib.h>
#include <string.h>

/* A smaller copy is not shared among threads: it would be over before another thread has woken. */
#define MIN_PARALLEL_COPY (2 * MIB)

/* How much a thread takes at a time. It is small, so that a thread that joins late still gets
 * some. */
#define SLICE (256 * KIB)

/* A copy between two remote memories passes through a host block of this size, which is large
 * enough to be worth a round trip to another machine. */
#define RELAY_BLOCK (2 * MIB)

static ferry_status copy_between_remotes(struct mem_ref to, struct mem_ref from, size_t bytes)
{
    char small[FILL_BLOCK];
    char *large = bytes > sizeof small ? malloc(min_size(bytes, RELAY_BLOCK)) : NULL;
    char *block = large ? large : small;
    ferry_status status = FERRY_OK;
    for (size_t done = 0, part; status == FERRY_OK && done < bytes; done += part) {
        part = min_size(bytes - done, large ? RELAY_BLOCK : sizeof small);
        status = mem_ref_copy_sync(mem_ref_after(from, done), block, part, false);
        if (status == FERRY_OK)
            status = mem_ref_copy_sync(mem_ref_after(to, done), block, part, true);
    }
    free(large);
    return status;
}

static bool is_local(struct mem_ref to, struct mem_ref from)
{
    return !mem_ref_is_remote(to) && !mem_ref_is_remote(from);
}

/* The sides can overlap, because the caller's memory may itself be a buffer's host address. */
static bool overlap(struct mem_ref to, struct mem_ref from, size_t bytes)
{
    return ranges_overlap((uintptr_t)to.at, bytes, (uintptr_t)from.at, bytes);
}

static ferry_status copy_on_this_thread(struct mem_ref to, struct mem_ref from, size_t bytes,
                                        bool streaming)
{
    if (mem_ref_is_remote(to))
        return mem_ref_is_remote(from) ? copy_between_remotes(to, from, bytes)
                                       : mem_ref_copy_sync(to, from.at, bytes, true);
    if (mem_ref_is_remote(from))
        return mem_ref_copy_sync(from, to.at, bytes, false);
    if (overlap(to, from, bytes))
        memmove(to.at, from.at, bytes);
    else
        vector_copy(to.at, from.at, bytes, streaming);
    return FERRY_OK;
}

struct shared_box {
    const struct box *box;
    bool streaming;
};

/* Copies one slice of a box in local memory. `offset` counts the box's bytes row after row. */
static void copy_slice(void *user, size_t offset, size_t bytes)
{
    const struct shared_box *shared = user;
    const struct box *box = shared->box;
    size_t x = offset % box->row_bytes, row = offset / box->row_bytes;
    size_t y = row % box->rows, z = row / box->rows;
    for (size_t part; bytes > 0; bytes -= part, x = 0) {
        part = min_size(bytes, box->row_bytes - x);
        copy_on_this_thread(mem_ref_after(side_row(&box->to, y, z), x),
                            mem_ref_after(side_row(&box->from, y, z), x), part, shared->streaming);
        if (++y == box->rows)
            y = 0, z++;
    }
}

static ferry_status copy_box(const struct box *box, bool streaming)
{
    size_t bytes = box->row_bytes * box->rows * box->planes;
    if (bytes >= MIN_PARALLEL_COPY && is_local(box->to.first, box->from.first) &&
        !overlap(box->to.first, box->from.first, box->row_bytes)) {
        parallel_for(copy_slice, &(struct shared_box){box, streaming}, bytes, SLICE);
        return FERRY_OK;
    }
    ferry_status status = FERRY_OK;
    for (size_t z = 0; z < box->planes; z++)
        for (size_t y = 0; status == FERRY_OK && y < box->rows; y++)
            status = copy_on_this_thread(side_row(&box->to, y, z), side_row(&box->from, y, z),
                                         box->row_bytes, streaming);
    return status;
}

ferry_status copy_bytes(struct mem_ref to, struct mem_ref from, size_t bytes, bool streaming)
{
    if (bytes < MIN_PARALLEL_COPY)
        return copy_on_this_thread(to, from, bytes, streaming);
    return copy_box(&(struct box){{.first = to}, {.first = from}, bytes, 1, 1}, streaming);
}

static void zero_slice(void *to, size_t offset, size_t bytes)
{
    memset((char *)to + offset, 0, bytes);
}

void copy_zeros(char *to, size_t bytes)
{
    if (bytes < MIN_PARALLEL_COPY)
        memset(to, 0, bytes);
    else
        parallel_for(zero_slice, to, bytes, SLICE);
}

size_t copy_pattern_block(const struct fill *fill, char block[FILL_BLOCK])
{
    size_t size = min_size(fill->bytes, FILL_BLOCK / fill->pattern_bytes * fill->pattern_bytes);
    memcpy(block, fill->pattern, fill->pattern_bytes);
    for (size_t made = fill->pattern_bytes; made < size; made *= 2)
        memcpy(block + made, block, min_size(made, size - made));
    return size;
}

/* Fills by copying a box whose rows all come from one block of the pattern, and then the
 * remainder. */
static ferry_status copy_pattern(const struct fill *fill, bool streaming)
{
    char block[FILL_BLOCK];
    size_t size = copy_pattern_block(fill, block), rest = fill->bytes % size;
    struct box box = {
        {fill->to, .row_stride = size}, {.first.at = block}, size, fill->bytes / size, 1};
    ferry_status status = copy_box(&box, streaming);
    if (status != FERRY_OK || rest == 0)
        return status;
    box.to.first = mem_ref_after(fill->to, fill->bytes - rest);
    box.row_bytes = rest;
    box.rows = 1;
    return copy_box(&box, streaming);
}

ferry_status copy_command(const struct command *command)
{
    bool streaming = is_beyond_caches(command->copy.traffic.bytes);
    if (command->copy.shape == SHAPE_FILL)
        return copy_pattern(command->payload, streaming);
    const struct copy *copies = command->payload;
    const struct box *boxes = command->payload;
    ferry_status status = FERRY_OK;
    for (size_t i = 0; status == FERRY_OK && i < command->count; i++)
        status = command->copy.shape == SHAPE_BOX
                     ? copy_box(&boxes[i], streaming)
                     : copy_bytes(copies[i].to, copies[i].from, copies[i].bytes, streaming);
    return status;
}
