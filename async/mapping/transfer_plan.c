/* From spans that have mappings to work: what it waits for, what moves, and which buffers it
 * names. However many spans there are, each direction is one step. */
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
    /* Only the latest are searched: a repeated wait does no harm, and a long search does. */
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

static ferry_status wait_for_download(struct plan *plan, const struct mapping *gone)
{
    struct buffer *superseded = &plan->map->superseded;
    ferry_status status = plan_wait(plan, gone->moved, true);
    for (uint32_t i = 0; status == FERRY_OK && gone->supersedes && i < superseded->use_count; i++)
        status = plan_wait(plan, superseded->uses[i], true);
    if (status == FERRY_OK && plan->purpose == FOR_UNMAP &&
        gone->moved.timeline != plan->queue->timeline->id)
        status = buffer_add_use(superseded, gone->moved);
    return status;
}

ferry_status plan_wait_for_pending_unmaps(struct plan *plan, const char *host, size_t bytes)
{
    ferry_status status = FERRY_OK;
    const struct mapping *gone;
    while (status == FERRY_OK && bytes > 0 &&
           (gone = range_table_find(&plan->map->pending_unmap, host, bytes))) {
        status = wait_for_download(plan, gone);
        size_t passed = min_size((size_t)(gone->host + gone->bytes - host), bytes);
        host += passed;
        bytes -= passed;
    }
    return status;
}

/* OpenMP's rule, as ferry_once() states it. See also wait_for_work(). */
static ferry_status wait_under_rule(struct plan *plan, const struct span *span)
{
    struct mapping *mapping = span->mapping;
    if (mapping->upload_pending && signal_ended(mapping->moved))
        mapping->upload_pending = signal_has_failed(mapping->moved);
    ferry_status status =
        mapping->upload_pending ? plan_wait(plan, mapping->moved, false) : FERRY_OK;
    if (status == FERRY_OK && mapping->uses == 0)
        status = plan_wait_for_pending_unmaps(plan, mapping->host, mapping->bytes);
    return status;
}

/* ---- Pointers ---- */

static bool rule_lets_move(const struct plan *plan, const struct span *span)
{
    return !(span->rules & RULE_ONCE) || plan->purpose == FOR_UPDATE || span->mapping->uses == 0;
}

static uint64_t target_address(const struct plan *plan, const struct link *link)
{
    if (link->target != NO_SPAN)
        return mem_ref_device_address(
            mapping_mem_ref(plan->spans.items[link->target].mapping, link->value));
    struct mapping *mapping = range_table_find(&plan->map->present, link->value, 1);
    if (!mapping)
        return 0;
    mapping->pointed_at = true;
    return mem_ref_device_address(mapping_mem_ref(mapping, link->value));
}

/* Neighbouring pointers are written by one move. */
static void write_pointer(struct plan *plan, struct mem_ref word, uint64_t address)
{
    struct route *up = &plan->up;
    struct copy *end = up->moves.items + up->moves.count;
    if (up->moves.count > 0 && end[-1].to.region == word.region &&
        end[-1].to.at + end[-1].bytes == word.at)
        end[-1].bytes += sizeof address;
    else
        VECTOR_PUSH(&up->moves) = (struct copy){.to = word, .bytes = sizeof address};
    VECTOR_PUSH(&plan->addresses) = address;
}

static ferry_status route_pointers(struct plan *plan)
{
    if (!VECTOR_RESERVE(&plan->addresses, plan->links.count) ||
        !VECTOR_RESERVE(&plan->up.moves, plan->links.count))
        return FERRY_NO_MEMORY;
    VECTOR_FOREACH(link, &plan->links) {
        struct span *owner = &plan->spans.items[link->owner];
        struct mapping *mapping = owner->mapping;
        if (!owner->sets_pointers && !owner->directions)
            continue;
        if (!mapping->pointers && mapping_expect_pointers(mapping) != FERRY_OK)
            return FERRY_NO_MEMORY;
        link->marked = !mapping_set_pointer(mapping, link->word, true);
        if (plan->purpose == FOR_MAP && mapping->uses > 0 && link->target != NO_SPAN)
            owner->repoints |= link->marked || plan->spans.items[link->target].mapping->uses == 0;
        if (owner->sets_pointers &&
            (link->marked || plan->purpose == FOR_MAP || rule_lets_move(plan, owner)))
            write_pointer(plan, mapping_mem_ref(mapping, link->word), target_address(plan, link));
    }
    plan->address_moves = plan->up.moves.count;
    plan->up.bytes = plan->addresses.count * sizeof(uint64_t);
    return FERRY_OK;
}

void plan_undo(struct plan *plan)
{
    VECTOR_FOREACH(link, &plan->links)
        if (link->marked)
            mapping_set_pointer(plan->spans.items[link->owner].mapping, link->word, false);
}

/* ---- Moves ---- */

static inline bool add_move(struct route *route, struct mem_ref to, struct mem_ref from,
                            size_t bytes)
{
    if (!VECTOR_RESERVE(&route->moves, 1))
        return false;
    VECTOR_PUSH(&route->moves) = (struct copy){to, from, bytes};
    route->bytes += bytes;
    return true;
}

/* Moves the span's section, but for the pointers in it. */
static ferry_status route_bytes(struct plan *plan, const struct span *span)
{
    const struct mapping *mapping = span->mapping;
    char *at = span->host + span->copied_offset, *end = at + span->copied_bytes;
    while ((at = mapping->pointers ? mapping_seek(mapping, at, end, false) : at) < end) {
        size_t bytes =
            (size_t)((mapping->pointers ? mapping_seek(mapping, at, end, true) : end) - at);
        struct mem_ref host = {.at = at}, copy = mapping_mem_ref(mapping, at);
        if ((span->directions & TO_DEVICE && !add_move(&plan->up, copy, host, bytes)) ||
            (span->directions & TO_HOST && !add_move(&plan->down, host, copy, bytes)))
            return FERRY_NO_MEMORY;
        at += bytes;
    }
    return FERRY_OK;
}

static ferry_status route_span(struct plan *plan, const struct span *span)
{
    struct mapping *mapping = span->mapping;
    if (span->pointed_at && !mapping->pointed_at) /* a store for each row is worth avoiding */
        mapping->pointed_at = true;
    ferry_status status = FERRY_OK;
    if (mapping->is_stale) {
        if ((status = zero_before_use(mapping->buffer)) != FERRY_OK)
            return status;
        mapping->is_stale = buffer_is_stale(mapping->buffer);
    }
    if (!span->pointed_at || mapping->is_stale) { /* work waits for the zeroing of what it names */
        plan->follows_pointers |= mapping->pointers != NULL;
        if (!VECTOR_RESERVE(&plan->buffers, 1))
            return FERRY_NO_MEMORY;
        VECTOR_PUSH(&plan->buffers) = mapping->buffer;
    }
    if (span->rules & RULE_ONCE && plan->purpose != FOR_UPDATE)
        status = wait_under_rule(plan, span);
    if (status != FERRY_OK || !span->directions || !rule_lets_move(plan, span))
        return status;
    if (span->directions & TO_DEVICE)
        mapping_note_upload(mapping, span->copied_bytes);
    return route_bytes(plan, span);
}

ferry_status plan_route(struct plan *plan)
{
    plan->follows_pointers = plan->links.count > 0;
    ferry_status status = route_pointers(plan);
    VECTOR_FOREACH(span, &plan->spans)
        if (status == FERRY_OK && span->mapping)
            status = route_span(plan, span);
    return status;
}

/* ---- In a piece ---- */

void plan_add_waits(const struct plan *plan, struct submission *submission)
{
    VECTOR_FOREACH(wait, &plan->waits)
        submission_add_wait(submission, wait->signal, wait->order_only);
}

void plan_add_copies(const struct plan *plan, struct submission *submission,
                     enum direction direction)
{
    const struct route *route = direction == TO_DEVICE ? &plan->up : &plan->down;
    size_t move_bytes = route->moves.count * sizeof(struct copy);
    size_t address_bytes = direction == TO_DEVICE ? plan->addresses.count * sizeof(uint64_t) : 0;
    struct command *command =
        move_bytes > 0 ? submission_add(submission, COMMAND_COPY, move_bytes + address_bytes)
                       : NULL;
    if (!command)
        return;
    struct copy *moves = memcpy(command->payload, route->moves.items, move_bytes);
    command->count = route->moves.count;
    command->copy.traffic =
        (struct traffic){route->bytes, .to_device = direction == TO_DEVICE ? route->bytes : 0,
                         .to_host = direction == TO_HOST ? route->bytes : 0};
    if (address_bytes == 0)
        return;
    char *addresses = memcpy(moves + command->count, plan->addresses.items, address_bytes);
    for (size_t i = 0; i < plan->address_moves; addresses += moves[i++].bytes)
        moves[i].from.at = addresses;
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
        VECTOR_PUSH(&plan->buffers) = &plan->map->reached;
    return submission_end(submission, plan->buffers.items, plan->buffers.count, done);
}
