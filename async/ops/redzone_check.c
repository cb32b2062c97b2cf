/* A look at the canaries of all that a launch names, as a step of its queue. One before the kernel
 * keeps it from being blamed for what was done earlier. */
#include "async/ops/redzone_check.h"

#include "async/core/kernel.h"
#include "pool/base/error.h"
#include "pool/owner.h"
#include "pool/redzone.h"

#include <stdio.h>

struct suspect {
    const struct buffer *buffer; /* the launch's piece counts as its use, so it stays */
    size_t offset, bytes;
    size_t parameter; /* the first that points into it, from 1; or 0 */
};

struct inspection {
    const char *kernel;
    bool has_run;
    size_t count;
    struct suspect suspects[];
};

static ferry_status accuse(const struct inspection *inspection, const struct suspect *suspect,
                           struct damage damage)
{
    char parameter[48] = "";
    if (suspect->parameter > 0)
        snprintf(parameter, sizeof parameter, "parameter %zu, ", suspect->parameter);
    struct owner_name name = owner_name(suspect->buffer);
    return fail(FERRY_OUT_OF_RANGE,
                "%s %s %s %s of a buffer of %zu bytes (%s%s), at bytes %td to %td",
                inspection->has_run ? "kernel" : "before kernel", inspection->kernel,
                inspection->has_run ? "wrote" : "began, something wrote", damage_side(damage),
                suspect->bytes, parameter,
                suspect->buffer->owner == OWNED_AS_SCRATCH ? "a host range's copy" : name.text,
                damage.first, damage.last);
}

/* It goes on after a find, to mend them all. An overrun may have crossed into the next range, so
 * the first is the one that is told. */
static ferry_status inspect(void *user)
{
    const struct inspection *inspection = user;
    const struct suspect *first = NULL;
    struct damage damage, told;
    for (size_t i = 0; i < inspection->count; i++) {
        const struct suspect *suspect = &inspection->suspects[i];
        if (redzone_find_damage(suspect->buffer, suspect->offset, suspect->bytes, &damage) &&
            !first) {
            first = suspect;
            told = damage;
        }
    }
    return first ? accuse(inspection, first, told) : FERRY_OK;
}

static void add_suspect(struct inspection *inspection, const struct launch *launch,
                        const struct buffer *buffer, size_t offset, size_t bytes)
{
    if (!buffer->has_redzones)
        return;
    uint64_t start = mem_ref_device_address(buffer->start) + offset;
    size_t i = 0;
    while (i < launch->count &&
           (launch->types[i] != TYPE_POINTER || launch->values[i] - start > bytes))
        i++;
    inspection->suspects[inspection->count++] =
        (struct suspect){buffer, offset, bytes, i < launch->count ? i + 1 : 0};
}

void redzone_add_check(struct submission *submission, const struct launch *launch, bool has_run)
{
    size_t mapped = launch->plan ? launch->plan->buffers.count : 0;
    size_t most = launch->buffer_count + mapped + launch->scratch_arg_count;
    struct command *command =
        most > 0 ? submission_add(submission, COMMAND_TASK,
                                  sizeof(struct inspection) + most * sizeof(struct suspect))
                 : NULL;
    if (!command)
        return;
    struct inspection *inspection = command->payload;
    *inspection = (struct inspection){launch->kernel->name, has_run, 0};
    command->call.function = inspect;
    command->call.user = inspection;
    command->call.kind = JOB_DRIVER;

    for (size_t i = 0; i < launch->buffer_count; i++)
        add_suspect(inspection, launch, launch->buffers[i], 0, launch->buffers[i]->bytes);
    for (size_t i = 0; i < mapped; i++) {
        const struct buffer *buffer = launch->plan->buffers.items[i];
        add_suspect(inspection, launch, buffer, 0, buffer->bytes);
    }
    for (size_t i = 0; i < launch->scratch_arg_count; i++) {
        const struct scratch_arg *scratch_arg = &launch->scratch_args[i];
        if (scratch_arg->is_outermost)
            add_suspect(inspection, launch, launch->scratch, scratch_arg->offset,
                        scratch_arg->arg.bytes);
    }
}

bool redzone_checks_kernel(const struct command *step, const ferry_kernel *kernel)
{
    return step->call.function == inspect &&
           ((const struct inspection *)step->payload)->kernel == kernel->name;
}
