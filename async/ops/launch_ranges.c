/* Where a launch's host ranges lie on the device: in their mappings, or in its loan. */
#include "async/core/device.h"
#include "async/core/zero.h"
#include "async/ops/launch.h"
#include "async/os/vector_copy.h"
#include "pool/base/error.h"

static struct place place_in_loan(const struct launch *launch, const struct borrower *borrower,
                                  size_t offset)
{
    struct place place;
    buffer_place(launch->loan, borrower->offset + offset, 0, &place);
    return place;
}

ferry_status launch_borrow(struct launch *launch)
{
    if (launch->loan)
        pool_free(launch->loan);
    launch->loan = NULL;
    ferry_status status = loan_take(launch->queue->device->pool, launch->borrowers,
                                    launch->borrower_count, &launch->loan);
    if (status != FERRY_OK)
        return fail(status, "kernel %s cannot borrow memory: %s", launch->kernel->name,
                    ferry_error());

    for (size_t i = 0; i < launch->borrower_count; i++) {
        const struct borrower *borrower = &launch->borrowers[i];
        struct place place = place_in_loan(launch, borrower, 0);
        launch->values[borrower->parameter] = place_device_address(place);
        if (borrower->arg.kind == ARG_VALUE && borrower->arg.bytes > 0 && !place_is_remote(place))
            vector_copy(place.at, borrower->arg.host, borrower->arg.bytes, false);
    }
    return FERRY_OK;
}

/* Gives the kernel the range's address in its mapping, or else makes the range a borrower. */
static ferry_status find_range(struct launch *launch, struct range *range, size_t end_span)
{
    const struct arg *arg = range->arg;
    struct span *span = &launch->plan->spans.items[range->first_span];
    ferry_status status =
        plan_find(launch->plan, range->first_span, end_span,
                  arg->kind == ARG_RANGE && (arg->bytes == 0 || (arg->directions && !arg->depth)));
    if (status != FERRY_OK)
        return launch_blame(launch, range->position, status);
    range->borrows = !span->mapping;
    if (range->borrows)
        launch->borrowers[launch->borrower_count++] =
            (struct borrower){*arg, .parameter = range->parameter};
    else
        launch->values[range->parameter] =
            place_device_address(mapping_place(span->mapping, span->host));
    return range->borrows && arg->rules & RULE_ONCE
               ? plan_wait_for_departed(launch->plan, arg->host, arg->bytes)
               : FERRY_OK;
}

/* A loan may wait, so it is taken with the lock dropped, and
 * the ranges that had mappings are then found again. */
ferry_status launch_find_ranges(struct launch *launch)
{
    struct plan *plan = launch->plan;
    ferry_status status = FERRY_OK;
    pthread_mutex_lock(&plan->map->lock);
    for (size_t lent = 0; status == FERRY_OK; lent = launch->borrower_count) {
        for (size_t i = 0; status == FERRY_OK && i < launch->range_count; i++)
            if (!launch->ranges[i].borrows)
                status = find_range(launch, &launch->ranges[i],
                                    i + 1 < launch->range_count ? launch->ranges[i + 1].first_span
                                                                : plan->spans.count);
        if (status != FERRY_OK || lent == launch->borrower_count)
            break;
        pthread_mutex_unlock(&plan->map->lock);
        status = launch_borrow(launch);
        pthread_mutex_lock(&plan->map->lock);
    }
    return status;
}

/* Where the host cannot write a value into the loan, the work carries a copy of it there. */
static void add_value(struct piece *piece, struct place place, const struct arg *value)
{
    struct work *work = piece_add(piece, WORK_MOVE, sizeof(struct move) + value->bytes);
    if (!work)
        return;
    char *copy = memcpy((struct move *)work->payload + 1, value->host, value->bytes);
    work_add_move(work, place, (struct place){.at = copy}, value->bytes);
    work->move.traffic.to_device = 0; /* like a scalar, it is not counted */
}

/* Zeroes the copy of each range that does not move to the device whole. */
static void add_zeros(struct piece *piece, const struct launch *launch)
{
    for (size_t i = 0; i < launch->borrower_count; i++) {
        const struct borrower *borrower = &launch->borrowers[i];
        const struct arg *arg = &borrower->arg;
        size_t stale_end = min_size(borrower->offset + arg->bytes, launch->loan->stale_bytes);
        bool is_filled = arg->kind == ARG_VALUE ||
                         (arg->directions & TO_DEVICE && arg->moved_bytes == arg->bytes);
        if (borrower->is_outermost && !is_filled && stale_end > borrower->offset)
            zero_add_range(piece, place_in_loan(launch, borrower, 0), stale_end - borrower->offset);
    }
}

void launch_add_moves(struct piece *piece, const struct launch *launch, enum direction direction)
{
    if (direction == TO_DEVICE)
        add_zeros(piece, launch);
    if (launch->plan)
        plan_add_moves(launch->plan, piece, direction);
    struct work *work = NULL;
    for (size_t i = 0; i < launch->borrower_count; i++) {
        const struct borrower *borrower = &launch->borrowers[i];
        const struct arg *arg = &borrower->arg;
        if (arg->kind == ARG_VALUE && direction == TO_DEVICE && arg->bytes > 0 &&
            place_is_remote(launch->loan->start))
            add_value(piece, place_in_loan(launch, borrower, 0), arg);
        if (!(arg->directions & direction))
            continue;
        if (!work)
            work = piece_add_moves(piece, launch->borrower_count - i);
        struct place device = place_in_loan(launch, borrower, arg->offset);
        struct place host = {.at = arg->host + arg->offset};
        work_add_move(work, direction == TO_DEVICE ? device : host,
                      direction == TO_DEVICE ? host : device, arg->moved_bytes);
    }
}
