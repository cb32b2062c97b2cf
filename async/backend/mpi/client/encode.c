/* Encodes copies, fills and launches as wire commands. Copies become segments, and consecutive
 * segments with the same opcode share one wire command. */
#include "async/backend/mpi/client/encode.h"

#include "async/backend/mpi/framing.h"
#include "async/os/vector_copy.h"

#include <string.h>

#define MAX_SEGMENTS 256
#define MAX_EAGER_BYTES (2 * EAGER_LIMIT)

/* Returns any of a command's copies as a box. The rows of a plane are joined into one if they are
 * contiguous on both sides. */
static struct box box_at(const struct command *command, size_t index)
{
    if (command->copy.shape == SHAPE_CONTIGUOUS) {
        const struct copy *copy = (const struct copy *)command->payload + index;
        return (struct box){{.first = copy->to}, {.first = copy->from}, copy->bytes, 1, 1};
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

bool encode_can_copy(ferry_device *device, const struct command *command)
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

static void *add_wire_command(const struct encoder *encoder, struct pending_command *pending,
                              size_t count, size_t body_bytes)
{
    struct wire_command *wire = framing_reserve(encoder->rank, pending->opcode, encoder->channel_id,
                                                sizeof *wire + body_bytes);
    if (!wire)
        return NULL;
    *wire = (struct wire_command){encoder->device, (uint32_t)count, encoder->clears_failure};
    pending->server_bytes += body_bytes;
    return wire->body;
}

/* ---- Copies ---- */

static uint64_t address_of(struct mem_ref ref)
{
    return mem_ref_is_remote(ref) ? mem_ref_device_address(ref) : (uintptr_t)ref.at;
}

static enum opcode opcode_of(const struct box *box)
{
    bool is_rendezvous = box->row_bytes > EAGER_LIMIT;
    if (!mem_ref_is_remote(box->from.first))
        return is_rendezvous ? CMD_PUT_RENDEZVOUS : CMD_PUT;
    if (!mem_ref_is_remote(box->to.first))
        return is_rendezvous ? CMD_GET_RENDEZVOUS : CMD_GET;
    return CMD_COPY;
}

static size_t extent_of(const struct segment *segment, uint64_t pitch)
{
    return (segment->rows - 1) * pitch + segment->bytes;
}

/* Whether the segment conflicts with a pending get: see `written_from` in struct encoder. */
static bool must_wait(const struct encoder *encoder, enum opcode opcode,
                      const struct segment *segment)
{
    size_t written = encoder->written_to - encoder->written_from;
    if (opcode == CMD_PUT)
        return ranges_overlap(segment->from, extent_of(segment, segment->from_pitch),
                              encoder->written_from, written);
    return opcode == CMD_GET && encoder->rendezvous_gets > 0 &&
           ranges_overlap(segment->to, extent_of(segment, segment->to_pitch), encoder->written_from,
                          written);
}

static void advance_cursor(struct cursor *cursor, const struct box *box, size_t rows)
{
    if ((cursor->y += rows) < box->rows)
        return;
    cursor->y = 0;
    if (++cursor->z >= box->planes)
        *cursor = (struct cursor){.index = cursor->index + 1};
}

struct segments {
    struct segment items[MAX_SEGMENTS];
    size_t count, eager_bytes;
    enum opcode opcode;
};

/* Collects segments from the cursor on, for as long as they fit in one wire command. */
static void gather(const struct encoder *encoder, const struct command *command,
                   struct cursor *cursor, struct segments *segments)
{
    while (cursor->index < command->count && segments->count < MAX_SEGMENTS) {
        struct box box = box_at(command, cursor->index);
        if (box.row_bytes == 0 || box.rows == 0 || box.planes == 0) {
            cursor->index++;
            continue;
        }
        enum opcode opcode = opcode_of(&box);
        bool is_eager = opcode == CMD_PUT || opcode == CMD_GET;
        size_t max_rows = is_eager ? (MAX_EAGER_BYTES - segments->eager_bytes) / box.row_bytes
                          : opcode == CMD_COPY ? box.rows
                                               : (size_t)(segments->count == 0);
        struct segment segment = {address_of(side_row(&box.to, cursor->y, cursor->z)),
                                  address_of(side_row(&box.from, cursor->y, cursor->z)),
                                  max_size(box.to.row_stride, box.row_bytes),
                                  max_size(box.from.row_stride, box.row_bytes),
                                  box.row_bytes,
                                  min_size(box.rows - cursor->y, max_rows)};
        if (segment.rows == 0 || (segments->count > 0 && opcode != segments->opcode) ||
            must_wait(encoder, opcode, &segment))
            return;
        segments->opcode = opcode;
        segments->items[segments->count++] = segment;
        segments->eager_bytes += is_eager ? segment.bytes * segment.rows : 0;
        advance_cursor(cursor, &box, segment.rows);
    }
}

static void note_host_writes(struct encoder *encoder, const struct segments *segments)
{
    if (encoder->gets++ == 0)
        encoder->written_from = encoder->written_to = segments->items[0].to;
    encoder->rendezvous_gets += segments->opcode == CMD_GET_RENDEZVOUS;
    for (const struct segment *segment = segments->items;
         segment < segments->items + segments->count; segment++) {
        encoder->written_from = min_size(encoder->written_from, segment->to);
        encoder->written_to =
            max_size(encoder->written_to, segment->to + extent_of(segment, segment->to_pitch));
    }
}

void encode_retire(struct encoder *encoder, const struct pending_command *pending)
{
    encoder->gets -= pending->opcode == CMD_GET || pending->opcode == CMD_GET_RENDEZVOUS;
    encoder->rendezvous_gets -= pending->opcode == CMD_GET_RENDEZVOUS;
    if (encoder->gets == 0)
        encoder->written_from = encoder->written_to = 0;
}

static bool encode_copies(struct encoder *encoder, const struct command *command,
                          struct pending_command *pending)
{
    struct segments segments;
    segments.count = segments.eager_bytes = 0;
    segments.opcode = CMD_COPY;
    struct cursor cursor = encoder->cursor;
    gather(encoder, command, &cursor, &segments);
    bool ends_command = cursor.index == command->count;
    if (segments.count == 0 && !ends_command)
        return false;

    bool is_put = segments.opcode == CMD_PUT;
    size_t segment_bytes = segments.count * sizeof *segments.items;
    *pending = (struct pending_command){segments.opcode, ends_command,
                                        .server_bytes = is_put ? 0 : segments.eager_bytes};
    char *next = add_wire_command(encoder, pending, segments.count,
                                  segment_bytes + (is_put ? segments.eager_bytes : 0));
    if (!next)
        return false;
    next = mempcpy(next, segments.items, segment_bytes);
    for (const struct segment *segment = segments.items;
         is_put && segment < segments.items + segments.count; segment++)
        for (size_t y = 0; y < segment->rows; y++)
            next = mempcpy(next, (const char *)segment->from + y * segment->from_pitch,
                           segment->bytes);

    if (segments.opcode == CMD_PUT_RENDEZVOUS || segments.opcode == CMD_GET_RENDEZVOUS) {
        const struct segment *segment = segments.items;
        pending->host =
            (char *)(segments.opcode == CMD_PUT_RENDEZVOUS ? segment->from : segment->to);
        pending->bytes = segment->bytes;
    }
    if (segments.opcode == CMD_GET || segments.opcode == CMD_GET_RENDEZVOUS)
        note_host_writes(encoder, &segments);
    encoder->cursor = ends_command ? (struct cursor){0} : cursor;
    return true;
}

void encode_store_data(const struct wire_command *wire)
{
    const struct segment *segments = (const struct segment *)wire->body;
    const char *next = (const char *)(segments + wire->count);
    for (const struct segment *segment = segments; segment < segments + wire->count; segment++)
        for (size_t y = 0; y < segment->rows; y++, next += segment->bytes)
            vector_copy((char *)segment->to + y * segment->to_pitch, next, segment->bytes, false);
}

/* ---- Fills and launches ---- */

static bool encode_fill(const struct encoder *encoder, const struct fill *fill,
                        struct pending_command *pending)
{
    *pending = (struct pending_command){CMD_FILL, .ends_command = true};
    struct segment *segment = add_wire_command(encoder, pending, fill->pattern_bytes,
                                               sizeof *segment + fill->pattern_bytes);
    if (!segment)
        return false;
    *segment = (struct segment){mem_ref_device_address(fill->to), .bytes = fill->bytes, .rows = 1};
    memcpy(segment + 1, fill->pattern, fill->pattern_bytes);
    return true;
}

static bool encode_launch(const struct encoder *encoder, const struct command *command,
                          struct pending_command *pending)
{
    size_t payload_bytes = command->count * (sizeof(uint64_t) + 1);
    *pending = (struct pending_command){CMD_LAUNCH, .ends_command = true};
    struct wire_launch *launch =
        add_wire_command(encoder, pending, command->count, sizeof *launch + payload_bytes);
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

bool encode_next(struct encoder *encoder, const struct command *command,
                 struct pending_command *pending)
{
    if (command->kind == COMMAND_LAUNCH)
        return encode_launch(encoder, command, pending);
    return command->copy.shape == SHAPE_FILL ? encode_fill(encoder, command->payload, pending)
                                             : encode_copies(encoder, command, pending);
}
