/* From an order to work on a queue of the real device. */
#include "async/backend/mpi/server/command.h"

#include "async/core/scheduler.h"
#include "async/core/submission.h"

#include <stdlib.h>
#include <string.h>

static size_t bytes_to_get(const struct frame *frame)
{
    const struct order *order = (const struct order *)frame->body;
    const struct run *runs = (const struct run *)order->body;
    size_t bytes = 0;
    for (size_t i = 0; frame->verb == ORDER_GET && i < order->count; i++)
        bytes += runs[i].bytes * runs[i].rows;
    return bytes;
}

struct errand *errand_create(struct errand_list *spares, const struct frame *frame)
{
    struct errand *errand = TAILQ_FIRST(spares);
    if (!errand) {
        if (!(errand = calloc(1, sizeof *errand)))
            return NULL;
        TAILQ_INSERT_HEAD(spares, errand, link);
    }
    size_t bytes = frame->bytes + bytes_to_get(frame);
    errand->body.count = 0;
    if (!VECTOR_RESERVE(&errand->body, bytes) || !errand->body.items)
        return NULL;
    TAILQ_REMOVE(spares, errand, link);
    memcpy(errand->body.items, frame->body, frame->bytes);
    errand->body.count = bytes;
    errand->verb = frame->verb;
    errand->done = (ferry_signal){0};
    errand->is_refused = false;
    return errand;
}

void errands_free(struct errand_list *errands)
{
    for (struct errand *errand = TAILQ_FIRST(errands), *next; errand; errand = next) {
        next = TAILQ_NEXT(errand, link);
        free(errand->body.items);
        free(errand);
    }
}

bool errand_check(ferry_queue *queue, ferry_status status)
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

static struct side side_on_device(struct lent *lent, const struct run *run, uint64_t address,
                                  size_t pitch)
{
    return (struct side){lent_place(lent, address, (run->rows - 1) * pitch + run->bytes),
                         .row_stride = pitch};
}

static void add_runs(struct submission *submission, const struct errand *errand, struct lent *lent)
{
    const struct order *order = errand_order(errand);
    struct command *command =
        submission_add(submission, COMMAND_COPY, order->count * sizeof(struct box));
    if (!command)
        return;
    command->copy.shape = SHAPE_BOX;
    command->count = order->count;
    const struct run *run = (const struct run *)order->body;
    char *packed = (char *)(run + order->count);
    for (struct box *box = command->payload, *end = box + command->count; box < end; box++, run++) {
        struct side here = {{.at = packed}, .row_stride = run->bytes};
        *box = (struct box){
            errand->verb == ORDER_GET ? here : side_on_device(lent, run, run->to, run->to_pitch),
            errand->verb == ORDER_PUT ? here
                                      : side_on_device(lent, run, run->from, run->from_pitch),
            run->bytes, run->rows, 1};
        traffic_add(&command->copy.traffic, box->to.first, box->from.first, run->bytes * run->rows);
        packed += errand->verb == ORDER_COPY ? 0 : run->bytes * run->rows;
    }
}

static void add_fill(struct submission *submission, const struct order *order, struct lent *lent)
{
    struct command *command =
        submission_add(submission, COMMAND_COPY, sizeof(struct fill) + order->count);
    if (!command)
        return;
    const struct run *run = (const struct run *)order->body;
    struct fill *fill = command->payload;
    *fill = (struct fill){lent_place(lent, run->to, run->bytes), run->bytes, order->count};
    memcpy(fill->pattern, run + 1, order->count);
    command->copy.shape = SHAPE_FILL;
    command->count = 1;
    traffic_add(&command->copy.traffic, fill->to, fill->to, fill->bytes);
}

/* The errand outlives the work, which may so point into it. */
static void add_launch(struct submission *submission, const struct order *order)
{
    struct command *command = submission_add(submission, COMMAND_LAUNCH, 0);
    if (!command)
        return;
    struct far_launch *launch = (struct far_launch *)order->body;
    command->count = order->count;
    command->payload = launch->values;
    command->launch.kernel = (ferry_kernel *)launch->kernel;
    command->launch.items = launch->items;
    command->launch.grid = launch->grid.blocks[0] > 0 ? &launch->grid : NULL;
    command->launch.has_raw_pointers = launch->has_raw_pointers;
}

void errand_enqueue(struct errand *errand, struct lent *lent, ferry_queue *queue)
{
    struct submission submission;
    submission_begin_admitted(&submission, queue); /* the client bounds what it sends */
    if (errand->verb == ORDER_LAUNCH)
        add_launch(&submission, errand_order(errand));
    else if (errand->verb == ORDER_FILL)
        add_fill(&submission, errand_order(errand), lent);
    else
        add_runs(&submission, errand, lent);
    errand->is_refused = !errand_check(queue, submission_end(&submission, NULL, 0, &errand->done));
}
