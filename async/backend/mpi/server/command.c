/* Turns a wire command into a command on a queue of the real device. */
#include "async/backend/mpi/server/command.h"

#include "async/core/scheduler.h"
#include "async/core/submission.h"

#include <stdlib.h>
#include <string.h>

static size_t bytes_to_get(const struct frame *frame)
{
    const struct wire_command *wire = (const struct wire_command *)frame->body;
    const struct segment *segments = (const struct segment *)wire->body;
    size_t bytes = 0;
    for (size_t i = 0; frame->opcode == CMD_GET && i < wire->count; i++)
        bytes += segments[i].bytes * segments[i].rows;
    return bytes;
}

struct server_command *server_command_create(struct server_command_list *spares,
                                             const struct frame *frame)
{
    struct server_command *received = TAILQ_FIRST(spares);
    if (!received) {
        if (!(received = calloc(1, sizeof *received)))
            return NULL;
        TAILQ_INSERT_HEAD(spares, received, link);
    }
    size_t bytes = frame->bytes + bytes_to_get(frame);
    received->body.count = 0;
    if (!VECTOR_RESERVE(&received->body, bytes) || !received->body.items)
        return NULL;
    TAILQ_REMOVE(spares, received, link);
    memcpy(received->body.items, frame->body, frame->bytes);
    received->body.count = bytes;
    received->opcode = frame->opcode;
    received->done = (ferry_signal){0};
    received->is_refused = false;
    return received;
}

void server_command_free_all(struct server_command_list *commands)
{
    for (struct server_command *received = TAILQ_FIRST(commands), *next; received;
         received = next) {
        next = TAILQ_NEXT(received, link);
        free(received->body.items);
        free(received);
    }
}

bool server_command_check(ferry_queue *queue, ferry_status status)
{
    if (status == FERRY_OK)
        return true;
    engine_lock();
    struct failure *failure = failure_new(status, ferry_error());
    queue_fail(queue, failure);
    failure_release(failure);
    engine_unlock();
    return false;
}

static struct side side_on_device(struct session *session, const struct segment *segment,
                                  uint64_t address, size_t pitch)
{
    return (struct side){
        session_mem_ref(session, address, (segment->rows - 1) * pitch + segment->bytes),
        .row_stride = pitch};
}

static void add_segments(struct submission *submission, const struct server_command *received,
                         struct session *session)
{
    const struct wire_command *wire = server_command_wire(received);
    struct command *command =
        submission_add(submission, COMMAND_COPY, wire->count * sizeof(struct box));
    if (!command)
        return;
    command->copy.shape = SHAPE_BOX;
    command->count = wire->count;
    const struct segment *segment = (const struct segment *)wire->body;
    char *eager_data = (char *)(segment + wire->count);
    for (struct box *box = command->payload, *end = box + command->count; box < end;
         box++, segment++) {
        struct side here = {{.at = eager_data}, .row_stride = segment->bytes};
        *box =
            (struct box){received->opcode == CMD_GET
                             ? here
                             : side_on_device(session, segment, segment->to, segment->to_pitch),
                         received->opcode == CMD_PUT
                             ? here
                             : side_on_device(session, segment, segment->from, segment->from_pitch),
                         segment->bytes, segment->rows, 1};
        traffic_add(&command->copy.traffic, box->to.first, box->from.first,
                    segment->bytes * segment->rows);
        eager_data += received->opcode == CMD_COPY ? 0 : segment->bytes * segment->rows;
    }
}

static void add_fill(struct submission *submission, const struct wire_command *wire,
                     struct session *session)
{
    struct command *command =
        submission_add(submission, COMMAND_COPY, sizeof(struct fill) + wire->count);
    if (!command)
        return;
    const struct segment *segment = (const struct segment *)wire->body;
    struct fill *fill = command->payload;
    *fill = (struct fill){session_mem_ref(session, segment->to, segment->bytes), segment->bytes,
                          wire->count};
    memcpy(fill->pattern, segment + 1, wire->count);
    command->copy.shape = SHAPE_FILL;
    command->count = 1;
    traffic_add(&command->copy.traffic, fill->to, fill->to, fill->bytes);
}

/* The server_command outlives the queue's command, so the payload and the grid may point into
 * it. */
static void add_launch(struct submission *submission, const struct wire_command *wire)
{
    struct command *command = submission_add(submission, COMMAND_LAUNCH, 0);
    if (!command)
        return;
    struct wire_launch *launch = (struct wire_launch *)wire->body;
    command->count = wire->count;
    command->payload = launch->values;
    command->launch.kernel = (ferry_kernel *)launch->kernel;
    command->launch.items = launch->items;
    command->launch.grid = launch->grid.blocks[0] > 0 ? &launch->grid : NULL;
    command->launch.has_raw_pointers = launch->has_raw_pointers;
}

void server_command_enqueue(struct server_command *received, struct session *session,
                            ferry_queue *queue)
{
    struct submission submission;
    submission_begin_admitted(&submission, queue); /* the client bounds what it sends */
    if (received->opcode == CMD_LAUNCH)
        add_launch(&submission, server_command_wire(received));
    else if (received->opcode == CMD_FILL)
        add_fill(&submission, server_command_wire(received), session);
    else
        add_segments(&submission, received, session);
    received->is_refused =
        !server_command_check(queue, submission_end(&submission, NULL, 0, &received->done));
}
