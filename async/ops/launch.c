/* A launch: its arguments are checked and turned into the values that the kernel gets, and it
 * is enqueued between the moves that its host ranges ask for. */
#include "async/ops/launch.h"

#include "async/core/device.h"
#include "async/core/zero.h"
#include "async/ops/redzone_check.h"
#include "pool/base/error.h"

ferry_status launch_blame(const struct launch *launch, size_t position, ferry_status status)
{
    return fail(status, "argument %zu of kernel %s: %s", position + 1, launch->kernel->name,
                ferry_error());
}

static ferry_status check_type(enum type parameter, const struct arg *arg)
{
    static const struct {
        const char *name, *maker;
        enum type passed_as; /* a sign makes no difference to a call */
    } types[] = {
        [TYPE_I32] = {"a 32-bit integer", "ferry_i32() or ferry_u32()", TYPE_U32},
        [TYPE_U32] = {"a 32-bit integer", "ferry_u32() or ferry_i32()", TYPE_U32},
        [TYPE_I64] = {"a 64-bit integer", "ferry_i64() or ferry_u64()", TYPE_U64},
        [TYPE_U64] = {"a 64-bit integer", "ferry_u64() or ferry_i64()", TYPE_U64},
        [TYPE_F32] = {"a float", "ferry_f32()", TYPE_F32},
        [TYPE_F64] = {"a double", "ferry_f64()", TYPE_F64},
        [TYPE_UNPASSABLE] = {"of a type that cannot go by value",
                             "ferry_value(), and have the kernel take a pointer", TYPE_UNPASSABLE},
        [TYPE_POINTER] = {"a pointer", "a buffer or a host range", TYPE_POINTER},
    };
    enum type wanted = types[parameter].passed_as;
    if (wanted == TYPE_UNKNOWN || wanted == types[arg->type].passed_as ||
        (wanted == TYPE_U64 && arg->kind == ARG_ADDRESS))
        return FERRY_OK;
    return fail(FERRY_INVALID, "it is %s, but the parameter is %s; pass %s", types[arg->type].name,
                types[parameter].name, types[parameter].maker);
}

static ferry_status bind_buffer(struct launch *launch, const struct arg *arg, uint64_t *value)
{
    struct buffer **buffer = &launch->buffers[launch->buffer_count++];
    struct mem_ref ref;
    ferry_status status = device_find_buffer(launch->queue->device, arg->buffer, buffer);
    if (status == FERRY_OK && (*buffer)->pool->provider->is_host && arg->kind != ARG_USES)
        return fail(FERRY_INVALID, "a pinned buffer is host memory; pass its host address to "
                                   "ferry_in() or ferry_out(), or copy it to the device");
    if (status != FERRY_OK || (status = buffer_mem_ref(*buffer, arg->offset, 0, &ref)) != FERRY_OK)
        return status;
    *value = mem_ref_device_address(ref);
    launch->has_raw_pointers |= (*buffer)->adopted;
    launch->follows_pointers |= (*buffer)->owner == OWNED_BY_MAPPING;
    return zero_before_use(*buffer);
}

static ferry_status bind_range(struct launch *launch, const struct arg *arg, size_t position)
{
    if (!arg->host && arg->bytes == 0) /* NULL stays NULL */
        return arg_check_range(arg);
    ferry_status status =
        launch->plan ? FERRY_OK : plan_take(launch->queue, FOR_LAUNCH, &launch->plan);
    if (status != FERRY_OK)
        return status;
    launch->ranges[launch->range_count++] =
        (struct range){arg, position, launch->count, .first_span = launch->plan->spans.count};
    return plan_add(launch->plan, arg);
}

static ferry_status bind_value(struct launch *launch, const struct arg *arg, size_t position,
                               uint64_t *value)
{
    *value = arg->bits;
    switch (arg->kind) {
    case ARG_SCALAR:
        return launch->native ? arg_refuse(arg, "memory") : FERRY_OK;
    case ARG_ADDRESS:
        launch->has_raw_pointers = true;
        if (launch->queue->device->memory.features & FERRY_POINTERS)
            return FERRY_OK;
        return fail(FERRY_UNSUPPORTED, "the device has no addresses; use ferry_at()");
    case ARG_BUFFER:
    case ARG_USES:
        return bind_buffer(launch, arg, value);
    case ARG_VALUE:
        if (arg->host) /* NULL stays NULL */
            launch->scratch_args[launch->scratch_arg_count++] =
                (struct scratch_arg){*arg, .parameter = launch->count};
        return arg_check_range(arg);
    case ARG_RANGE:
    case ARG_PRESENT:
        return bind_range(launch, arg, position);
    default:
        return arg_refuse(arg, "an argument");
    }
}

static ferry_status bind(struct launch *launch, const struct arg *arg, size_t position)
{
    if (launch->count == MAX_PARAMETERS && arg->kind != ARG_USES)
        return fail(FERRY_INVALID, "a kernel takes %d at most", MAX_PARAMETERS);
    uint64_t value;
    ferry_status status = bind_value(launch, arg, position, &value);
    if (status != FERRY_OK || arg->kind == ARG_USES)
        return status;

    size_t index = launch->count++;
    launch->values[index] = value;
    launch->types[index] = arg->type;
    const struct signature *signature = &launch->kernel->signature;
    return signature->known && index < signature->count && signature->types[index] != arg->type
               ? check_type(signature->types[index], arg)
               : FERRY_OK;
}

/* Most arguments are scalars of just the parameter's type, which need none of the above. Binds
 * those from `position` on, and returns the position of the first that is not one. */
static size_t bind_scalars(struct launch *launch, const ferry_arg *args, size_t position,
                           size_t count)
{
    const uint8_t *parameters = launch->kernel->signature.types;
    size_t index = launch->count, end = min_size(count, position + MAX_PARAMETERS - index);
    for (; position < end; position++, index++) {
        const struct arg *arg = arg_open(&args[position]);
        uint8_t type = arg->type;
        if (arg->kind != ARG_SCALAR ||
            (parameters[index] != type && parameters[index] != TYPE_UNKNOWN))
            break;
        launch->values[index] = arg->bits;
        launch->types[index] = type;
    }
    launch->count = index;
    return position;
}

static ferry_status check_count(const ferry_kernel *kernel, const ferry_arg *args, size_t count)
{
    size_t passed = 0;
    for (size_t i = 0; i < count; i++)
        passed += arg_open(&args[i])->kind != ARG_USES;
    if (kernel->signature.known && passed != kernel->signature.count)
        return fail(FERRY_INVALID, "kernel %s takes %zu arguments, but is given %zu", kernel->name,
                    kernel->signature.count, passed);
    return FERRY_OK;
}

static ferry_status bind_all(struct launch *launch, const ferry_arg *args, size_t count)
{
    const ferry_kernel *kernel = launch->kernel;
    if (kernel->device != launch->queue->device)
        return fail(FERRY_INVALID, "kernel %s was loaded on another device than the queue's",
                    kernel->name);
    if (count > MAX_ARGUMENTS || (count > 0 && !args))
        return fail(FERRY_INVALID, "kernel %s is given %zu arguments at %p; the most is %d",
                    kernel->name, count, (const void *)args, MAX_ARGUMENTS);

    for (size_t i = 0; i < count; i++) {
        if (!launch->native && (i = bind_scalars(launch, args, i, count)) == count)
            break;
        ferry_status status = bind(launch, arg_open(&args[i]), i);
        if (status != FERRY_OK) /* a wrong count explains more than the mismatch that it causes */
            return check_count(kernel, args, count) != FERRY_OK ? FERRY_INVALID
                                                                : launch_blame(launch, i, status);
    }
    return kernel->signature.known && launch->count != kernel->signature.count
               ? check_count(kernel, args, count)
               : FERRY_OK;
}

static void add_launch(struct submission *submission, const struct launch *launch, uint64_t items)
{
    size_t value_bytes = launch->count * sizeof *launch->values;
    size_t grid_offset = round_up(value_bytes + launch->count, _Alignof(ferry_grid));
    enum command_kind kind = launch->native ? COMMAND_NATIVE
                             : items > 0    ? COMMAND_LAUNCH
                                            : COMMAND_MARK;
    struct command *command =
        submission_add(submission, kind, grid_offset + (launch->grid ? sizeof *launch->grid : 0));
    if (!command)
        return;
    char *payload = command->payload;
    command->count = launch->count;
    memcpy(payload, launch->values, value_bytes);
    memcpy(payload + value_bytes, launch->types, launch->count);
    if (launch->native) {
        command->native.enqueue = launch->native;
        command->native.user = launch->user;
        return;
    }
    command->launch.kernel = launch->kernel;
    command->launch.items = items;
    command->launch.has_raw_pointers = launch->has_raw_pointers;
    if (launch->grid)
        command->launch.grid = memcpy(payload + grid_offset, launch->grid, sizeof *launch->grid);
}

static ferry_status enqueue(struct launch *launch, uint64_t items, ferry_signal *done)
{
    struct plan *plan = launch->plan;
    struct submission submission;
    bool has_memory = launch->scratch || plan;
    if (has_memory)
        submission_begin_admitted(&submission, launch->queue);
    else
        submission_begin(&submission, launch->queue);
    if (plan)
        plan_add_waits(plan, &submission);
    if (has_memory)
        launch_add_copies(&submission, launch, TO_DEVICE);
    bool inspected = launch->queue->device->pool->check == CHECK_REDZONES;
    if (inspected)
        redzone_add_check(&submission, launch, false);
    add_launch(&submission, launch, items);
    if (inspected)
        redzone_add_check(&submission, launch, true);
    if (has_memory)
        launch_add_copies(&submission, launch, TO_HOST);
    if (launch->scratch)
        launch->buffers[launch->buffer_count++] = launch->scratch;
    if (launch->follows_pointers)
        launch->buffers[launch->buffer_count++] = &launch->queue->device->map->reached;
    return plan ? plan_end(plan, &submission, launch->buffers, launch->buffer_count, done)
                : submission_end(&submission, launch->buffers, launch->buffer_count, done);
}

/* Other threads may wait for a loan to be freed or for the map's lock, so the wait for the queue
 * comes before both. */
static ferry_status enqueue_with_memory(struct launch *launch, uint64_t items, ferry_signal *done)
{
    ferry_status status = queue_wait_for_room(launch->queue);
    if (status != FERRY_OK)
        return status;
    if (!launch->plan)
        return (status = launch_alloc_scratch(launch)) == FERRY_OK ? enqueue(launch, items, done)
                                                                   : status;

    if ((status = launch_find_ranges(launch)) == FERRY_OK &&
        (status = plan_route(launch->plan)) == FERRY_OK)
        status = enqueue(launch, items, done);
    if (status != FERRY_OK)
        plan_undo(launch->plan);
    pthread_mutex_unlock(&launch->plan->map->lock);
    return status;
}

/* It is too large to clear whole. */
static ferry_status begin(struct launch *launch, ferry_queue *queue, ferry_kernel *kernel)
{
    memset(launch, 0, offsetof(struct launch, values));
    launch->queue = queue;
    launch->kernel = kernel;
    ferry_status status = check_given(queue, "the queue");
    return status == FERRY_OK ? check_given(kernel, "the kernel") : status;
}

static ferry_status finish(struct launch *launch, uint64_t items, const ferry_arg *args,
                           size_t count, ferry_signal *done)
{
    ferry_status status = bind_all(launch, args, count);
    if (status == FERRY_OK)
        status = launch->plan || launch->scratch_arg_count > 0
                     ? enqueue_with_memory(launch, items, done)
                     : enqueue(launch, items, done);
    if (launch->scratch)
        pool_free(launch->scratch); /* its bytes are reused once the launch has ended */
    if (launch->plan)
        plan_give(launch->plan);
    return status;
}

ferry_status ferry_launch(ferry_queue *queue, ferry_kernel *kernel, uint64_t items,
                          const ferry_arg *args, size_t count, ferry_signal *done)
{
    struct launch launch;
    ferry_status status = begin(&launch, queue, kernel);
    if (status == FERRY_OK)
        status = finish(&launch, items, args, count, done);
    return signal_refusal(status, done);
}

ferry_status ferry_launch_grid(ferry_queue *queue, ferry_kernel *kernel, const ferry_grid *grid,
                               const ferry_arg *args, size_t count, ferry_signal *done)
{
    struct launch launch;
    ferry_status status = begin(&launch, queue, kernel);
    if (status != FERRY_OK || (status = check_given(grid, "the grid")) != FERRY_OK)
        return signal_refusal(status, done);

    ferry_grid whole = *grid;
    uint64_t items = 1;
    for (size_t i = 0; i < COUNT_OF(whole.blocks); i++) {
        whole.blocks[i] += i > 0 && whole.blocks[i] == 0;
        whole.threads[i] += i > 0 && whole.threads[i] == 0;
        if (__builtin_mul_overflow(items, (uint64_t)whole.blocks[i] * whole.threads[i], &items))
            items = UINT64_MAX;
    }
    launch.grid = &whole;
    return signal_refusal(finish(&launch, items, args, count, done), done);
}

ferry_status ferry_native(ferry_queue *queue,
                          ferry_status (*enqueue)(const ferry_native_call *call, void *user),
                          void *user, const ferry_arg *args, size_t count, ferry_signal *done)
{
    struct launch launch;
    ferry_kernel nominal = {.name = "ferry_native()"};
    ferry_status status = begin(&launch, queue, &nominal);
    if (status == FERRY_OK && !enqueue)
        status = fail(FERRY_INVALID, "the function is NULL");
    if (status == FERRY_OK && !(queue->device->memory.features & FERRY_NATIVE))
        status = fail(FERRY_UNSUPPORTED, "%s has no driver, and so no stream; use ferry_call()",
                      queue->device->memory.name);
    if (status != FERRY_OK)
        return signal_refusal(status, done);
    nominal.device = queue->device;
    launch.native = enqueue;
    launch.user = user;
    return signal_refusal(finish(&launch, 1, args, count, done), done);
}
