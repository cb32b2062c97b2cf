/* A task that checks the redzones of all memory that a launch uses. One runs after the kernel.
 * Another runs before it, so that the kernel is not blamed for earlier damage. */
#include "async/ops/redzone_check.h"

#include "async/core/kernel.h"
#include "pool/base/error.h"
#include "pool/owner.h"
#include "pool/redzone.h"

#include <stdio.h>

struct checked_range {
    const struct buffer *buffer; /* stays valid, because the launch's submission is a use of it */
    size_t offset, bytes;
    size_t parameter; /* the first parameter that points into it, counted from 1; or 0 */
};

struct redzone_check {
    const char *kernel;
    bool has_run;
    size_t count;
    struct checked_range ranges[];
};

static ferry_status report_damage(const struct redzone_check *check,
                                  const struct checked_range *range, struct damage damage)
{
    char parameter[48] = "";
    if (range->parameter > 0)
        snprintf(parameter, sizeof parameter, "parameter %zu, ", range->parameter);
    struct owner_name name = owner_name(range->buffer);
    return fail(
        FERRY_OUT_OF_RANGE, "%s %s %s %s of a buffer of %zu bytes (%s%s), at bytes %td to %td",
        check->has_run ? "kernel" : "before kernel", check->kernel,
        check->has_run ? "wrote" : "began, something wrote", damage_side(damage), range->bytes,
        parameter, range->buffer->owner == OWNED_AS_SCRATCH ? "a host range's copy" : name.text,
        damage.first, damage.last);
}

/* Checks every range, even after it has found damage, because checking also repairs the redzone. It
 * reports only the first damage, since one overrun may have reached the next range too. */
static ferry_status run_check(void *user)
{
    const struct redzone_check *check = user;
    const struct checked_range *first = NULL;
    struct damage damage, first_damage;
    for (size_t i = 0; i < check->count; i++) {
        const struct checked_range *range = &check->ranges[i];
        if (redzone_find_damage(range->buffer, range->offset, range->bytes, &damage) && !first) {
            first = range;
            first_damage = damage;
        }
    }
    return first ? report_damage(check, first, first_damage) : FERRY_OK;
}

static void add_range(struct redzone_check *check, const struct launch *launch,
                      const struct buffer *buffer, size_t offset, size_t bytes)
{
    if (!buffer->has_redzones)
        return;
    uint64_t start = mem_ref_device_address(buffer->start) + offset;
    size_t i = 0;
    while (i < launch->count &&
           (launch->types[i] != TYPE_POINTER || launch->values[i] - start > bytes))
        i++;
    check->ranges[check->count++] =
        (struct checked_range){buffer, offset, bytes, i < launch->count ? i + 1 : 0};
}

void redzone_add_check(struct submission *submission, const struct launch *launch, bool has_run)
{
    size_t mapped = launch->plan ? launch->plan->buffers.count : 0;
    size_t most = launch->buffer_count + mapped + launch->scratch_arg_count;
    struct command *command =
        most > 0
            ? submission_add(submission, COMMAND_TASK,
                             sizeof(struct redzone_check) + most * sizeof(struct checked_range))
            : NULL;
    if (!command)
        return;
    struct redzone_check *check = command->payload;
    *check = (struct redzone_check){launch->kernel->name, has_run, 0};
    command->call.function = run_check;
    command->call.user = check;
    command->call.kind = JOB_DRIVER;

    for (size_t i = 0; i < launch->buffer_count; i++)
        add_range(check, launch, launch->buffers[i], 0, launch->buffers[i]->bytes);
    for (size_t i = 0; i < mapped; i++) {
        const struct buffer *buffer = launch->plan->buffers.items[i];
        add_range(check, launch, buffer, 0, buffer->bytes);
    }
    for (size_t i = 0; i < launch->scratch_arg_count; i++) {
        const struct scratch_arg *scratch_arg = &launch->scratch_args[i];
        if (scratch_arg->is_outermost)
            add_range(check, launch, launch->scratch, scratch_arg->offset, scratch_arg->arg.bytes);
    }
}

bool redzone_checks_kernel(const struct command *task, const ferry_kernel *kernel)
{
    return task->call.function == run_check &&
           ((const struct redzone_check *)task->payload)->kernel == kernel->name;
}
