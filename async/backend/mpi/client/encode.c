/* Moves become runs of rows, and neighbours that go the same way share an order. */
#include "async/backend/mpi/client/encode.h"

#include "async/backend/mpi/framing.h"
#include "async/os/vector_copy.h"

#include <string.h>

#define MOST_RUNS 256
#define MOST_PACKED (2 * LONGEST_PACKED)

/* Any move as a box, with the rows of a plane joined if they lie end to end on both sides. */
static struct box box_at(const struct command *command, size_t index)
{
    if (command->copy.shape == SHAPE_CONTIGUOUS) {
        const struct copy *move = (const struct copy *)command->payload + index;
        return (struct box){{.first = move->to}, {.first = move->from}, move->bytes, 1, 1};
    }
    struct box box = ((const struct box *)command->payload)[index];
    if (box.to.row_stride == box.row_bytes && box.from.row_stride == box.row_bytes) {
        box.row_bytes *= box.rows;
        box.rows = 1;
    }
    return box;
}

static bool is_on(ferry_device *device, struct mem_ref ref)
{
    return ref.region && ref.region->remote == &device->memory;
}

bool parcel_can_carry(ferry_device *device, const struct command *command)
{
    if (command->copy.shape == SHAPE_FILL)
        return is_on(device, ((const struct fill *)command->payload)->to);
    for (size_t i = 0; i < command->count; i++) {
        struct box box = box_at(command, i);
        int own = is_on(device, box.to.first) + is_on(device, box.from.first);
        if (own == 0 || own != mem_ref_is_remote(box.to.first) + mem_ref_is_remote(box.from.first))
            return false;
    }
    return true;
}

static void *add_order(const struct packer *packer, struct parcel *parcel, size_t count,
                       size_t body_bytes)
{
    struct order *order =
        wire_add(packer->rank, parcel->verb, packer->lane, sizeof *order + body_bytes);
    if (!order)
        return NULL;
    *order = (struct order){packer->device, (uint32_t)count, packer->is_fresh};
    parcel->weight += body_bytes;
    return order->body;
}

/* ---- Moves ---- */

static uint64_t address_of(struct mem_ref ref)
{
    return mem_ref_is_remote(ref) ? mem_ref_device_address(ref) : (uintptr_t)ref.at;
}

static enum verb verb_of(const struct box *box)
{
    bool in_pieces = box->row_bytes > LONGEST_PACKED;
    if (!mem_ref_is_remote(box->from.first))
        return in_pieces ? ORDER_PUT_PIECES : ORDER_PUT;
    if (!mem_ref_is_remote(box->to.first))
        return in_pieces ? ORDER_GET_PIECES : ORDER_GET;
    return ORDER_COPY;
}

static size_t extent_of(const struct run *run, uint64_t pitch)
{
    return (run->rows - 1) * pitch + run->bytes;
}

static bool must_wait(const struct packer *packer, enum verb verb, const struct run *run)
{
    size_t unsettled = packer->unsettled_to - packer->unsettled_from;
    if (verb == ORDER_PUT)
        return ranges_overlap(run->from, extent_of(run, run->from_pitch), packer->unsettled_from,
                              unsettled);
    return verb == ORDER_GET && packer->gets_in_pieces > 0 &&
           ranges_overlap(run->to, extent_of(run, run->to_pitch), packer->unsettled_from,
                          unsettled);
}

static void step(struct cursor *cursor, const struct box *box, size_t rows)
{
    if ((cursor->y += rows) < box->rows)
        return;
    cursor->y = 0;
    if (++cursor->z >= box->planes)
        *cursor = (struct cursor){.index = cursor->index + 1};
}

struct runs {
    struct run items[MOST_RUNS];
    size_t count, packed_bytes;
    enum verb verb;
};

/* Takes runs from the cursor on, for as long as they fit one order. */
static void gather(const struct packer *packer, const struct command *command,
                   struct cursor *cursor, struct runs *runs)
{
    while (cursor->index < command->count && runs->count < MOST_RUNS) {
        struct box box = box_at(command, cursor->index);
        if (box.row_bytes == 0 || box.rows == 0 || box.planes == 0) {
            cursor->index++;
            continue;
        }
        enum verb verb = verb_of(&box);
        bool is_packed = verb == ORDER_PUT || verb == ORDER_GET;
        size_t most_rows = is_packed            ? (MOST_PACKED - runs->packed_bytes) / box.row_bytes
                           : verb == ORDER_COPY ? box.rows
                                                : (size_t)(runs->count == 0);
        struct run run = {address_of(side_row(&box.to, cursor->y, cursor->z)),
                          address_of(side_row(&box.from, cursor->y, cursor->z)),
                          max_size(box.to.row_stride, box.row_bytes),
                          max_size(box.from.row_stride, box.row_bytes),
                          box.row_bytes,
                          min_size(box.rows - cursor->y, most_rows)};
        if (run.rows == 0 || (runs->count > 0 && verb != runs->verb) ||
            must_wait(packer, verb, &run))
            return;
        runs->verb = verb;
        runs->items[runs->count++] = run;
        runs->packed_bytes += is_packed ? run.bytes * run.rows : 0;
        step(cursor, &box, run.rows);
    }
}

static void unsettle(struct packer *packer, const struct runs *runs)
{
    if (packer->gets++ == 0)
        packer->unsettled_from = packer->unsettled_to = runs->items[0].to;
    packer->gets_in_pieces += runs->verb == ORDER_GET_PIECES;
    for (const struct run *run = runs->items; run < runs->items + runs->count; run++) {
        packer->unsettled_from = min_size(packer->unsettled_from, run->to);
        packer->unsettled_to =
            max_size(packer->unsettled_to, run->to + extent_of(run, run->to_pitch));
    }
}

void parcel_settle(struct packer *packer, const struct parcel *parcel)
{
    packer->gets -= parcel->verb == ORDER_GET || parcel->verb == ORDER_GET_PIECES;
    packer->gets_in_pieces -= parcel->verb == ORDER_GET_PIECES;
    if (packer->gets == 0)
        packer->unsettled_from = packer->unsettled_to = 0;
}

static bool pack_moves(struct packer *packer, const struct command *command, struct parcel *parcel)
{
    struct runs runs;
    runs.count = runs.packed_bytes = 0;
    runs.verb = ORDER_COPY;
    struct cursor cursor = packer->cursor;
    gather(packer, command, &cursor, &runs);
    bool ends_work = cursor.index == command->count;
    if (runs.count == 0 && !ends_work)
        return false;

    bool is_put = runs.verb == ORDER_PUT;
    size_t run_bytes = runs.count * sizeof *runs.items;
    *parcel = (struct parcel){runs.verb, ends_work, .weight = is_put ? 0 : runs.packed_bytes};
    char *next =
        add_order(packer, parcel, runs.count, run_bytes + (is_put ? runs.packed_bytes : 0));
    if (!next)
        return false;
    next = mempcpy(next, runs.items, run_bytes);
    for (const struct run *run = runs.items; is_put && run < runs.items + runs.count; run++)
        for (size_t y = 0; y < run->rows; y++)
            next = mempcpy(next, (const char *)run->from + y * run->from_pitch, run->bytes);

    if (runs.verb == ORDER_PUT_PIECES || runs.verb == ORDER_GET_PIECES) {
        const struct run *run = runs.items;
        parcel->host = (char *)(runs.verb == ORDER_PUT_PIECES ? run->from : run->to);
        parcel->bytes = run->bytes;
    }
    if (runs.verb == ORDER_GET || runs.verb == ORDER_GET_PIECES)
        unsettle(packer, &runs);
    packer->cursor = ends_work ? (struct cursor){0} : cursor;
    return true;
}

void parcel_unpack(const struct order *order)
{
    const struct run *runs = (const struct run *)order->body;
    const char *next = (const char *)(runs + order->count);
    for (const struct run *run = runs; run < runs + order->count; run++)
        for (size_t y = 0; y < run->rows; y++, next += run->bytes)
            vector_copy((char *)run->to + y * run->to_pitch, next, run->bytes, false);
}

/* ---- Fills and launches ---- */

static bool pack_fill(const struct packer *packer, const struct fill *fill, struct parcel *parcel)
{
    *parcel = (struct parcel){ORDER_FILL, .ends_work = true};
    struct run *run =
        add_order(packer, parcel, fill->pattern_bytes, sizeof *run + fill->pattern_bytes);
    if (!run)
        return false;
    *run = (struct run){mem_ref_device_address(fill->to), .bytes = fill->bytes, .rows = 1};
    memcpy(run + 1, fill->pattern, fill->pattern_bytes);
    return true;
}

static bool pack_launch(const struct packer *packer, const struct command *command,
                        struct parcel *parcel)
{
    size_t payload_bytes = command->count * (sizeof(uint64_t) + 1);
    *parcel = (struct parcel){ORDER_LAUNCH, .ends_work = true};
    struct far_launch *launch =
        add_order(packer, parcel, command->count, sizeof *launch + payload_bytes);
    if (!launch)
        return false;
    memset(launch, 0, sizeof *launch);
    launch->kernel = command->launch.kernel->entry;
    launch->items = command->launch.items;
    launch->has_raw_pointers = command->launch.has_raw_pointers;
    if (command->launch.grid)
        launch->grid = *command->launch.grid;
    memcpy(launch->values, command->payload, payload_bytes);
    return true;
}

bool parcel_pack(struct packer *packer, const struct command *command, struct parcel *parcel)
{
    if (command->kind == COMMAND_LAUNCH)
        return pack_launch(packer, command, parcel);
    return command->copy.shape == SHAPE_FILL ? pack_fill(packer, command->payload, parcel)
                                             : pack_moves(packer, command, parcel);
}
