/* Where a launch's host ranges are on the device: in their mappings, or in its scratch buffer. The
 * addresses are found for step 2 of launch.c, and the copies are added for step 3. */
#include "async/core/device.h"
#include "async/core/zero.h"
#include "async/ops/launch.h"
#include "async/os/vector_copy.h"
#include "pool/base/error.h"

static struct mem_ref mem_ref_in_scratch(const struct launch *launch,
                                         const struct scratch_arg *scratch_arg, size_t offset)
{
    struct mem_ref ref;
    buffer_mem_ref(launch->scratch, scratch_arg->offset + offset, 0, &ref);
    return ref;
}

ferry_status launch_alloc_scratch(struct launch *launch)
{
    if (launch->scratch)
        pool_free(launch->scratch);
    launch->scratch = NULL;
    ferry_status status = scratch_alloc(launch->queue->device->pool, launch->scratch_args,
                                        launch->scratch_arg_count, &launch->scratch);
    if (status != FERRY_OK)
        return fail(status, "kernel %s cannot get scratch memory: %s", launch->kernel->name,
                    ferry_error());

    for (size_t i = 0; i < launch->scratch_arg_count; i++) {
        const struct scratch_arg *scratch_arg = &launch->scratch_args[i];
        struct mem_ref ref = mem_ref_in_scratch(launch, scratch_arg, 0);
        launch->values[scratch_arg->parameter] = mem_ref_device_address(ref);
        if (scratch_arg->arg.kind == ARG_VALUE && scratch_arg->arg.bytes > 0 &&
            !mem_ref_is_remote(ref))
            vector_copy(ref.at, scratch_arg->arg.host, scratch_arg->arg.bytes, false);
    }
    return FERRY_OK;
}

/* If the range is mapped, makes its device address the kernel's value. Otherwise makes the range a
 * scratch argument, whose address launch_alloc_scratch() sets. */
static ferry_status find_range(struct launch *launch, struct range *range, size_t end_span)
{
    const struct arg *arg = range->arg;
    struct span *span = &launch->plan->spans.items[range->first_span];
    bool may_be_unmapped =
        arg->kind == ARG_RANGE && (arg->bytes == 0 || (arg->directions && !arg->depth));
    ferry_status status = plan_find(launch->plan, range->first_span, end_span, may_be_unmapped);
    if (status != FERRY_OK)
        return launch_fail_at_arg(launch, range->position, status);
    range->uses_scratch = !span->mapping;
    if (range->uses_scratch)
        launch->scratch_args[launch->scratch_arg_count++] =
            (struct scratch_arg){*arg, .parameter = range->parameter};
    else
        launch->values[range->parameter] =
            mem_ref_device_address(mapping_mem_ref(span->mapping, span->host));
    return range->uses_scratch && arg->rules & RULE_ONCE
               ? plan_wait_for_pending_unmaps(launch->plan, arg->host, arg->bytes)
               : FERRY_OK;
}

/* Allocating scratch memory may wait, so the map lock is released for it. The mappings may change
 * meanwhile, so the ranges that were mapped are then looked up again. After this,
 * enqueue_with_memory() goes on to enqueue_launch(). */
ferry_status launch_find_ranges(struct launch *launch)
{
    struct plan *plan = launch->plan;
    ferry_status status = FERRY_OK;
    pthread_mutex_lock(&plan->map->lock);
    for (size_t allocated_for = 0; status == FERRY_OK; allocated_for = launch->scratch_arg_count) {
        for (size_t i = 0; status == FERRY_OK && i < launch->range_count; i++)
            if (!launch->ranges[i].uses_scratch)
                status = find_range(launch, &launch->ranges[i],
                                    i + 1 < launch->range_count ? launch->ranges[i + 1].first_span
                                                                : plan->spans.count);
        if (status != FERRY_OK || allocated_for == launch->scratch_arg_count)
            break;
        pthread_mutex_unlock(&plan->map->lock);
        status = launch_alloc_scratch(launch);
        pthread_mutex_lock(&plan->map->lock);
    }
    return status;
}

/* Uploads a ferry_value() to scratch memory that the host cannot write directly. The command
 * carries a copy of the bytes in its payload. */
static void add_value(struct submission *submission, struct mem_ref ref, const struct arg *value)
{
    struct command *command =
        submission_add(submission, COMMAND_COPY, sizeof(struct copy) + value->bytes);
    if (!command)
        return;
    char *copy = memcpy((struct copy *)command->payload + 1, value->host, value->bytes);
    command_add_copy(command, ref, (struct mem_ref){.at = copy}, value->bytes);
    command->copy.traffic.to_device = 0; /* like a scalar, it does not count as an upload */
}

/* Zeroes the stale scratch bytes of each range that is not uploaded whole. */
static void add_zeros(struct submission *submission, const struct launch *launch)
{
    for (size_t i = 0; i < launch->scratch_arg_count; i++) {
        const struct scratch_arg *scratch_arg = &launch->scratch_args[i];
        const struct arg *arg = &scratch_arg->arg;
        size_t stale_end = min_size(scratch_arg->offset + arg->bytes, launch->scratch->stale_bytes);
        bool is_filled = arg->kind == ARG_VALUE ||
                         (arg->directions & TO_DEVICE && arg->copied_bytes == arg->bytes);
        if (scratch_arg->is_outermost && !is_filled && stale_end > scratch_arg->offset)
            zero_add_range(submission, mem_ref_in_scratch(launch, scratch_arg, 0),
                           stale_end - scratch_arg->offset);
    }
}

void launch_add_copies(struct submission *submission, const struct launch *launch,
                       enum direction direction)
{
    if (direction == TO_DEVICE)
        add_zeros(submission, launch);
    if (launch->plan)
        plan_add_copies(launch->plan, submission, direction);
    struct command *command = NULL;
    for (size_t i = 0; i < launch->scratch_arg_count; i++) {
        const struct scratch_arg *scratch_arg = &launch->scratch_args[i];
        const struct arg *arg = &scratch_arg->arg;
        if (arg->kind == ARG_VALUE && direction == TO_DEVICE && arg->bytes > 0 &&
            mem_ref_is_remote(launch->scratch->start))
            add_value(submission, mem_ref_in_scratch(launch, scratch_arg, 0), arg);
        if (!(arg->directions & direction))
            continue;
        if (!command)
            command = submission_add_copies(submission, launch->scratch_arg_count - i);
        struct mem_ref device = mem_ref_in_scratch(launch, scratch_arg, arg->offset);
        struct mem_ref host = {.at = arg->host + arg->offset};
        command_add_copy(command, direction == TO_DEVICE ? device : host,
                         direction == TO_DEVICE ? host : device, arg->copied_bytes);
    }
}
