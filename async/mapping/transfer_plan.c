/* Turning spans that have mappings into commands: what to wait for, what to copy, and which buffers
 * are used. However many spans there are, each direction takes one command. */
#include "async/core/wait.h"
#include "async/core/zero.h"
#include "async/mapping/plan.h"
#include "pool/base/error.h"

/* ---- Waits ---- */

ferry_status plan_wait(struct plan *plan, ferry_signal signal, bool order_only)
{
    if (signal.timeline == 0 ||
        (order_only && (signal.timeline == plan->queue->timeline->id || signal_ended(signal))))
        return FERRY_OK;
    /* Merge with one of the latest waits, if possible. A duplicate costs less than a long
     * search. */
    for (size_t i = plan->waits.count; i > 0 && plan->waits.count - i < 16; i--) {
        struct wait *wait = &plan->waits.items[i - 1];
        if (wait->signal.timeline == signal.timeline && wait->order_only == order_only &&
            (order_only || wait->signal.tick == signal.tick)) {
            wait->signal = signal.tick > wait->signal.tick ? signal : wait->signal;
            return FERRY_OK;
        }
    }
    if (!VECTOR_RESERVE(&plan->waits, 1))
        return FERRY_NO_MEMORY;
    VECTOR_PUSH(&plan->waits) = (struct wait){signal, order_only};
    return FERRY_OK;
}

/* Waits for a pending unmap's download, and for any downloads that it replaced. */
static ferry_status wait_for_download(struct plan *plan, const struct mapping *unmapped)
{
    struct buffer *superseded = &plan->map->superseded;
    ferry_status status = plan_wait(plan, unmapped->transfer, true);
    for (uint32_t i = 0; status == FERRY_OK && unmapped->supersedes && i < superseded->use_count;
         i++)
        status = plan_wait(plan, superseded->uses[i], true);
    if (status == FERRY_OK && plan->purpose == FOR_UNMAP &&
        unmapped->transfer.timeline != plan->queue->timeline->id)
        status = buffer_add_use(superseded, unmapped->transfer);
    return status;
}

ferry_status plan_wait_for_pending_unmaps(struct plan *plan, const char *host, size_t bytes)
{
    ferry_status status = FERRY_OK;
    const struct mapping *unmapped;
    while (status == FERRY_OK && bytes > 0 &&
           (unmapped = range_table_find(&plan->map->pending_unmap, host, bytes))) {
        status = wait_for_download(plan, unmapped);
        size_t passed = min_size((size_t)(unmapped->host + unmapped->bytes - host), bytes);
        host += passed;
        bytes -= passed;
    }
    return status;
}

/* Adds the waits of ferry_once(), for the first map's upload and for pending unmaps. The other half
 * of that rule is wait_for_work() in map_ops.c. */
static ferry_status add_once_waits(struct plan *plan, const struct span *span)
{
    struct mapping *mapping = span->mapping;
    if (mapping->upload_pending && signal_ended(mapping->transfer))
        mapping->upload_pending = signal_has_failed(mapping->transfer);
    ferry_status status =
        mapping->upload_pending ? plan_wait(plan, mapping->transfer, false) : FERRY_OK;
    if (status == FERRY_OK && mapping->map_count == 0)
        status = plan_wait_for_pending_unmaps(plan, mapping->host, mapping->bytes);
    return status;
}

/* ---- Pointers ---- */

/* Under ferry_once(), a span is copied only by an update, or when its mapping is created or
 * ended. */
static bool rule_allows_copy(const struct plan *plan, const struct span *span)
{
    return !(span->rules & RULE_ONCE) || plan->purpose == FOR_UPDATE ||
           span->mapping->map_count == 0;
}

/* Returns the device address to write into a pointer. A pointer to no bytes is translated if some
 * mapping holds its address, and otherwise becomes NULL. */
static uint64_t target_address(const struct plan *plan, const struct pointer *pointer)
{
    if (pointer->target != NO_SPAN)
        return mem_ref_device_address(
            mapping_mem_ref(plan->spans.items[pointer->target].mapping, pointer->value));
    struct mapping *mapping = range_table_find(&plan->map->present, pointer->value, 1);
    if (!mapping)
        return 0;
    mapping->pointed_at = true;
    return mem_ref_device_address(mapping_mem_ref(mapping, pointer->value));
}

/* Adds the upload of one device address. Adjacent pointers are written by one copy.
 * plan_add_copies() fills in the copy's source. */
static void write_pointer(struct plan *plan, struct mem_ref word, uint64_t address)
{
    struct copy_list *uploads = &plan->uploads;
    struct copy *end = uploads->copies.items + uploads->copies.count;
    if (uploads->copies.count > 0 && end[-1].to.region == word.region &&
        end[-1].to.at + end[-1].bytes == word.at)
        end[-1].bytes += sizeof address;
    else
        VECTOR_PUSH(&uploads->copies) = (struct copy){.to = word, .bytes = sizeof address};
    VECTOR_PUSH(&plan->addresses) = address;
}

/* Marks each pointer in its mapping, and adds the uploads of those that must be written. */
static ferry_status compute_pointers(struct plan *plan)
{
    if (!VECTOR_RESERVE(&plan->addresses, plan->pointers.count) ||
        !VECTOR_RESERVE(&plan->uploads.copies, plan->pointers.count))
        return FERRY_NO_MEMORY;
    VECTOR_FOREACH(pointer, &plan->pointers) {
        struct span *parent = &plan->spans.items[pointer->parent];
        struct mapping *mapping = parent->mapping;
        if (!parent->sets_pointers && !parent->directions)
            continue;
        if (!mapping->pointer_bits && mapping_alloc_pointer_bits(mapping) != FERRY_OK)
            return FERRY_NO_MEMORY;
        pointer->marked = !mapping_set_pointer(mapping, pointer->word, true);
        if (plan->purpose == FOR_MAP && mapping->map_count > 0 && pointer->target != NO_SPAN)
            parent->repoints |=
                pointer->marked || plan->spans.items[pointer->target].mapping->map_count == 0;
        if (parent->sets_pointers &&
            (pointer->marked || plan->purpose == FOR_MAP || rule_allows_copy(plan, parent)))
            write_pointer(plan, mapping_mem_ref(mapping, pointer->word),
                          target_address(plan, pointer));
    }
    plan->address_copies = plan->uploads.copies.count;
    plan->uploads.bytes = plan->addresses.count * sizeof(uint64_t);
    return FERRY_OK;
}

void plan_undo(struct plan *plan)
{
    VECTOR_FOREACH(pointer, &plan->pointers)
        if (pointer->marked)
            mapping_set_pointer(plan->spans.items[pointer->parent].mapping, pointer->word, false);
}

/* ---- Copies ---- */

static inline bool add_copy(struct copy_list *list, struct mem_ref to, struct mem_ref from,
                            size_t bytes)
{
    if (!VECTOR_RESERVE(&list->copies, 1))
        return false;
    VECTOR_PUSH(&list->copies) = (struct copy){to, from, bytes};
    list->bytes += bytes;
    return true;
}

/* Adds the copies of the span's section, leaving out the pointers in it. */
static ferry_status compute_copies(struct plan *plan, const struct span *span)
{
    const struct mapping *mapping = span->mapping;
    char *at = span->host + span->copied_offset, *end = at + span->copied_bytes;
    while ((at = mapping->pointer_bits ? mapping_seek(mapping, at, end, false) : at) < end) {
        size_t bytes =
            (size_t)((mapping->pointer_bits ? mapping_seek(mapping, at, end, true) : end) - at);
        struct mem_ref host = {.at = at}, device = mapping_mem_ref(mapping, at);
        if ((span->directions & TO_DEVICE && !add_copy(&plan->uploads, device, host, bytes)) ||
            (span->directions & TO_HOST && !add_copy(&plan->downloads, host, device, bytes)))
            return FERRY_NO_MEMORY;
        at += bytes;
    }
    return FERRY_OK;
}

static ferry_status compute_span(struct plan *plan, const struct span *span)
{
    struct mapping *mapping = span->mapping;
    if (span->pointed_at && !mapping->pointed_at) /* the test saves a store for each row */
        mapping->pointed_at = true;
    ferry_status status = FERRY_OK;
    if (mapping->is_stale) {
        if ((status = zero_before_use(mapping->buffer)) != FERRY_OK)
            return status;
        mapping->is_stale = buffer_is_stale(mapping->buffer);
    }
    /* A span behind a pointer is covered by `pointer_users`. But a stale buffer must be listed,
     * because commands wait only for the zeroing of the buffers that they list. */
    if (!span->pointed_at || mapping->is_stale) {
        plan->follows_pointers |= mapping->pointer_bits != NULL;
        if (!VECTOR_RESERVE(&plan->buffers, 1))
            return FERRY_NO_MEMORY;
        VECTOR_PUSH(&plan->buffers) = mapping->buffer;
    }
    if (span->rules & RULE_ONCE && plan->purpose != FOR_UPDATE)
        status = add_once_waits(plan, span);
    if (status != FERRY_OK || !span->directions || !rule_allows_copy(plan, span))
        return status;
    if (span->directions & TO_DEVICE)
        mapping_note_upload(mapping, span->copied_bytes);
    return compute_copies(plan, span);
}

ferry_status plan_compute(struct plan *plan)
{
    plan->follows_pointers = plan->pointers.count > 0;
    ferry_status status = compute_pointers(plan);
    VECTOR_FOREACH(span, &plan->spans)
        if (status == FERRY_OK && span->mapping)
            status = compute_span(plan, span);
    return status;
}

/* ---- Inside a submission ---- */

void plan_add_waits(const struct plan *plan, struct submission *submission)
{
    VECTOR_FOREACH(wait, &plan->waits)
        submission_add_wait(submission, wait->signal, wait->order_only);
}

void plan_add_copies(const struct plan *plan, struct submission *submission,
                     enum direction direction)
{
    const struct copy_list *list = direction == TO_DEVICE ? &plan->uploads : &plan->downloads;
    size_t list_bytes = list->copies.count * sizeof(struct copy);
    size_t address_bytes = direction == TO_DEVICE ? plan->addresses.count * sizeof(uint64_t) : 0;
    struct command *command =
        list_bytes > 0 ? submission_add(submission, COMMAND_COPY, list_bytes + address_bytes)
                       : NULL;
    if (!command)
        return;
    struct copy *copies = memcpy(command->payload, list->copies.items, list_bytes);
    command->count = list->copies.count;
    command->copy.traffic =
        (struct traffic){list->bytes, .to_device = direction == TO_DEVICE ? list->bytes : 0,
                         .to_host = direction == TO_HOST ? list->bytes : 0};
    if (address_bytes == 0)
        return;
    char *addresses = memcpy(copies + command->count, plan->addresses.items, address_bytes);
    for (size_t i = 0; i < plan->address_copies; addresses += copies[i++].bytes)
        copies[i].from.at = addresses;
}

ferry_status plan_end(struct plan *plan, struct submission *submission,
                      struct buffer *const *buffers, size_t count, ferry_signal *done)
{
    if (!VECTOR_RESERVE(&plan->buffers, count + 1)) {
        submission->status = FERRY_NO_MEMORY;
        return submission_end(submission, NULL, 0, done);
    }
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(&plan->buffers) = buffers[i];
    if (plan->follows_pointers)
        VECTOR_PUSH(&plan->buffers) = &plan->map->pointer_users;
    return submission_end(submission, plan->buffers.items, plan->buffers.count, done);
}
