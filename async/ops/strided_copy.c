/* ferry_copy_boxes(): finds the memory of both sides of each box, checks it, and enqueues the
 * copies. */
#include "async/core/device.h"
#include "async/core/zero.h"
#include "async/mapping/map.h"
#include "pool/base/error.h"

/* Adds `count * stride` to `*sum`. Returns false on overflow. */
static bool add_product(size_t *sum, size_t count, size_t stride)
{
    size_t product;
    return !__builtin_mul_overflow(count, stride, &product) &&
           !__builtin_add_overflow(*sum, product, sum);
}

/* Finds the start and the size of one side's array, and its buffer. For host memory, `*buffer` is
 * left as it is. */
static ferry_status find_array(struct plan *plan, const struct arg *arg, struct mem_ref *start,
                               size_t *bytes, struct buffer **buffer)
{
    ferry_status status;
    struct mapping *mapping;
    switch (arg->kind) {
    case ARG_BUFFER:
        if ((status = buffer_find(arg->buffer, buffer)) != FERRY_OK)
            return status;
        *bytes = (*buffer)->bytes - arg->offset;
        return buffer_mem_ref(*buffer, arg->offset, 0, start);
    case ARG_PRESENT:
        if ((status = map_find(plan->map, arg->host, &mapping)) != FERRY_OK)
            return status;
        *buffer = mapping->buffer;
        *start = mapping_mem_ref(mapping, arg->host);
        *bytes = mapping->bytes - (size_t)(arg->host - mapping->host);
        return FERRY_OK;
    case ARG_RANGE:
        if (arg->depth != DEPTH_FLAT || arg->copied_bytes != arg->bytes)
            return fail(FERRY_INVALID,
                        "its array is a section, rows or structs; give a plain range");
        *start = (struct mem_ref){.at = arg->host};
        *bytes = arg->bytes;
        return arg_check_range(arg);
    default:
        return arg_refuse(arg, "an array: a host range, ferry_at() or ferry_present()");
    }
}

/* Works out one side's strides and first byte, and checks that the box lies inside the array. */
static ferry_status fit_side(const ferry_box_side *given, const struct box *box, size_t array_bytes,
                             struct side *side)
{
    side->row_stride = given->row_stride > 0 ? given->row_stride : box->row_bytes;
    if (!range_fits(given->x, box->row_bytes, side->row_stride))
        return fail(FERRY_OUT_OF_RANGE, "%zu bytes at x = %zu pass the end of a row of %zu bytes",
                    box->row_bytes, given->x, side->row_stride);

    side->plane_stride = given->plane_stride;
    size_t first = given->x, end = box->row_bytes;
    bool fits = add_product(&first, given->y, side->row_stride) &&
                add_product(&end, box->rows - 1, side->row_stride) && add_product(&end, 1, first);
    bool flat = given->z == 0 && box->planes == 1;
    if (side->plane_stride == 0 && !flat)
        fits = fits && add_product(&side->plane_stride, box->rows, side->row_stride);
    if (side->plane_stride > 0 && (!fits || end > side->plane_stride))
        return fail(FERRY_OUT_OF_RANGE,
                    "%zu rows at y = %zu, %zu bytes apart, pass the end of a plane of %zu bytes",
                    box->rows, given->y, side->row_stride, side->plane_stride);

    if (!fits || !add_product(&first, given->z, side->plane_stride) ||
        !add_product(&end, given->z, side->plane_stride) ||
        !add_product(&end, box->planes - 1, side->plane_stride) || end > array_bytes)
        return fail(FERRY_OUT_OF_RANGE,
                    "%zu bytes by %zu rows by %zu planes at (%zu, %zu, %zu) pass the end of an "
                    "array of %zu bytes",
                    box->row_bytes, box->rows, box->planes, given->x, given->y, given->z,
                    array_bytes);
    side->first.at += first;
    return FERRY_OK;
}

static bool is_empty(const struct box *box)
{
    return box->row_bytes == 0 || box->rows == 0 || box->planes == 0;
}

static ferry_status find_side(struct plan *plan, const ferry_box_side *given, const char *name,
                              const struct box *box, struct side *side, bool *on_device)
{
    struct buffer *buffer = NULL;
    size_t array_bytes = 0;
    ferry_status status =
        find_array(plan, arg_view(&given->array), &side->first, &array_bytes, &buffer);
    if (status == FERRY_OK && !is_empty(box))
        status = fit_side(given, box, array_bytes, side);
    if (status == FERRY_OK && buffer)
        status = zero_before_use(buffer);
    if (status != FERRY_OK)
        return fail(status, "`%s`: %s", name, ferry_error());
    if (buffer) {
        VECTOR_PUSH(&plan->buffers) = buffer;
        *on_device |= device_of(buffer) == plan->queue->device;
    }
    return FERRY_OK;
}

static uintptr_t row_start(const struct box *box, const struct side *side, size_t row)
{
    return (uintptr_t)side_row(side, row % box->rows, row / box->rows).at;
}

static const struct memory_provider *remote_of(struct mem_ref ref)
{
    return ref.region ? ref.region->remote : NULL;
}

/* Returns whether the two sides share a byte. The rows of each side are in order of address, so one
 * pass over both is enough. */
static bool sides_overlap(const struct box *box)
{
    const struct side *to = &box->to, *from = &box->from;
    size_t rows = box->rows * box->planes;
    if (remote_of(to->first) != remote_of(from->first) ||
        row_start(box, to, rows - 1) + box->row_bytes <= row_start(box, from, 0) ||
        row_start(box, from, rows - 1) + box->row_bytes <= row_start(box, to, 0))
        return false;
    for (size_t i = 0, j = 0; i < rows && j < rows;) {
        uintptr_t a = row_start(box, to, i), b = row_start(box, from, j);
        if (ranges_overlap(a, box->row_bytes, b, box->row_bytes))
            return true;
        i += a < b;
        j += b < a;
    }
    return false;
}

static ferry_status add_box(struct plan *plan, const ferry_box *given, struct traffic *traffic)
{
    bool flat = given->planes == 0 && !given->to.plane_stride && !given->from.plane_stride;
    struct box box = {
        .row_bytes = given->row_bytes, .rows = given->rows, .planes = flat ? 1 : given->planes};
    if (!VECTOR_RESERVE(&plan->buffers, 2) || !VECTOR_RESERVE(&plan->boxes, 1))
        return FERRY_NO_MEMORY;
    bool on_device = false;
    ferry_status status = find_side(plan, &given->to, "to", &box, &box.to, &on_device);
    if (status == FERRY_OK)
        status = find_side(plan, &given->from, "from", &box, &box.from, &on_device);
    if (status == FERRY_OK && !on_device)
        return fail(FERRY_INVALID, "neither side is on the queue's device; ferry_present() names "
                                   "the device's copy of a mapped range");
    if (status != FERRY_OK || is_empty(&box))
        return status;
    if (sides_overlap(&box))
        return fail(FERRY_INVALID, "its two sides share bytes");
    VECTOR_PUSH(&plan->boxes) = box;
    traffic_add(traffic, box.to.first, box.from.first, box.row_bytes * box.rows * box.planes);
    return FERRY_OK;
}

static ferry_status enqueue(struct plan *plan, const ferry_box *boxes, size_t count,
                            ferry_signal *done)
{
    struct traffic traffic = {0};
    for (size_t i = 0; i < count; i++) {
        ferry_status status = add_box(plan, &boxes[i], &traffic);
        if (status != FERRY_OK)
            return fail(status, "box %zu: %s", i + 1, ferry_error());
    }
    struct submission submission;
    submission_begin_admitted(&submission, plan->queue);
    size_t bytes = plan->boxes.count * sizeof(struct box);
    struct command *command = submission_add(&submission, COMMAND_COPY, bytes);
    if (command && bytes > 0) {
        memcpy(command->payload, plan->boxes.items, bytes);
        command->count = plan->boxes.count;
        command->copy.shape = SHAPE_BOX;
        command->copy.traffic = traffic;
    }
    return plan_end(plan, &submission, NULL, 0, done);
}

ferry_status ferry_copy_boxes(ferry_queue *queue, const ferry_box *boxes, size_t count,
                              ferry_signal *done)
{
    struct plan *plan = NULL;
    ferry_status status = check_given(queue, "the queue");
    if (status == FERRY_OK && count > 0)
        status = check_given(boxes, "the array of boxes");
    if (status == FERRY_OK)
        status = queue_wait_for_room(queue);
    if (status == FERRY_OK && (status = plan_acquire(queue, FOR_UPDATE, &plan)) == FERRY_OK) {
        pthread_mutex_lock(&plan->map->lock);
        status = enqueue(plan, boxes, count, done);
        pthread_mutex_unlock(&plan->map->lock);
    }
    plan_release(plan);
    return signal_refusal(status, done);
}
