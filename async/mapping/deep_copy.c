/* Turning an argument into spans, by following row pointers and struct members through host memory.
 * Nothing is remembered between calls: a map and its unmap each find the same spans again. */
#include "async/core/device.h"
#include "async/mapping/plan.h"
#include "pool/base/error.h"

#include <xxhash.h>

#define MAX_POINTERS ((size_t)1 << 30)

/* The state of following one argument's pointers. Its spans are those from index `root` on. */
struct walk {
    struct plan *plan;
    const struct arg *arg;
    uint32_t root;
    struct span target; /* a template for the spans that the pointers lead to */
};

static char *pointer_at(const char *word)
{
    char *value;
    memcpy(&value, word, sizeof value);
    return value;
}

/* Returns whether the pointer at `word` is in the argument's section. Only then is its target
 * copied. */
static bool is_selected(const struct walk *walk, const char *word)
{
    return ranges_overlap((uintptr_t)(word - walk->arg->host), sizeof(void *), walk->arg->offset,
                          walk->arg->copied_bytes);
}

static ferry_status make_room(struct plan *plan, size_t pointers)
{
    if (pointers > MAX_POINTERS - plan->pointers.count)
        return fail(FERRY_INVALID, "one call can follow %zu pointers at most", MAX_POINTERS);
    return VECTOR_RESERVE(&plan->pointers, pointers) && VECTOR_RESERVE(&plan->spans, pointers)
               ? FERRY_OK
               : FERRY_NO_MEMORY;
}

/* Fills in the span just past the end of `plan->spans`. The caller increments the count to keep
 * it. */
static struct span *draft_target(const struct walk *walk, char *host, size_t bytes, size_t align,
                                 bool is_copied)
{
    struct span *span = &walk->plan->spans.items[walk->plan->spans.count];
    *span = walk->target;
    span->host = host;
    span->bytes = span->copied_bytes = bytes;
    span->align = align;
    if (!is_copied)
        span->directions = 0;
    return span;
}

/* ---- Rows ---- */

static ferry_status check_row(const ferry_row *row, const char *host)
{
    return arg_check_range(&(struct arg){.host = (char *)host,
                                         .bytes = row->bytes,
                                         .align = row->align,
                                         .offset = row->section_offset,
                                         .copied_bytes = row->section_bytes});
}

static ferry_status add_rows(const struct walk *walk)
{
    struct plan *plan = walk->plan;
    const struct arg *arg = walk->arg;
    size_t count = arg->bytes / sizeof(void *);
    if (arg->bytes % sizeof(void *) != 0 || (uintptr_t)arg->host % sizeof(void *) != 0)
        return fail(FERRY_INVALID, "%zu bytes at %p are not a table of whole, aligned pointers",
                    arg->bytes, (void *)arg->host);
    if (!arg->rows || (arg->row_count != 1 && arg->row_count != count))
        return fail(
            FERRY_INVALID,
            "the table at %p has %zu rows; give one ferry_row for each, or one for all, not %zu",
            (void *)arg->host, count, arg->rows ? arg->row_count : 0);
    ferry_status status = make_room(plan, count);

    const ferry_row *checked = NULL;
    for (size_t i = 0; status == FERRY_OK && i < count; i++) {
        const ferry_row *row = &arg->rows[arg->row_count == 1 ? 0 : i];
        char *word = arg->host + i * sizeof(void *), *host = pointer_at(word);
        bool has_bytes = host && row->bytes > 0;
        VECTOR_PUSH(&plan->pointers) = (struct pointer){
            word, host, walk->root, .target = has_bytes ? (uint32_t)plan->spans.count : NO_SPAN};
        if (!has_bytes)
            continue;
        if ((row != checked || !range_fits((uintptr_t)host, row->bytes, PTRDIFF_MAX)) &&
            (status = check_row(row, host)) != FERRY_OK)
            return fail(status, "row %zu: %s", i, ferry_error());
        checked = row;

        struct span *span =
            draft_target(walk, host, row->bytes, row->align, is_selected(walk, word));
        plan->spans.count++;
        if (row->section_offset > 0 || row->section_bytes > 0) {
            span->copied_offset = row->section_offset;
            span->copied_bytes = row->section_bytes;
        }
    }
    return status;
}

/* ---- Structs ---- */

/* Returns the hash table's entry for this span: the index of an equal span, or else a free entry,
 * which holds NO_SPAN. */
static uint32_t *find_visited(const struct plan *plan, const struct span *span)
{
    const uintptr_t key[] = {(uintptr_t)span->host, span->bytes, (uintptr_t)span->layout};
    for (size_t at = XXH3_64bits(key, sizeof key);; at++) {
        uint32_t *entry = &plan->visited.items[at & (plan->visited.count - 1)];
        const struct span *seen = *entry == NO_SPAN ? NULL : &plan->spans.items[*entry];
        if (!seen || (seen->host == span->host && seen->bytes == span->bytes &&
                      seen->layout == span->layout))
            return entry;
    }
}

/* Makes room for one more span in the hash table, which is kept under half full. */
static ferry_status reserve_visited(const struct walk *walk)
{
    struct plan *plan = walk->plan;
    size_t size = max_size(2 * plan->visited.count, 16);
    if (2 * (plan->spans.count - walk->root) < plan->visited.count)
        return FERRY_OK;
    plan->visited.count = 0;
    if (!VECTOR_RESERVE(&plan->visited, size))
        return FERRY_NO_MEMORY;
    while (plan->visited.count < size)
        VECTOR_PUSH(&plan->visited) = NO_SPAN;
    for (uint32_t i = walk->root; i < plan->spans.count; i++)
        *find_visited(plan, &plan->spans.items[i]) = i;
    return FERRY_OK;
}

static ferry_status check_member(const ferry_member *member, size_t struct_bytes)
{
    size_t width = member->count_bytes;
    if (!range_fits(member->offset, sizeof(void *), struct_bytes) ||
        !range_fits(member->count_offset, width, struct_bytes))
        return fail(FERRY_INVALID, "the pointer or its count lies outside the struct's %zu bytes",
                    struct_bytes);
    if (width > sizeof(uint64_t) || (width & (width - 1)))
        return fail(FERRY_INVALID, "its count has %zu bytes, and not 1, 2, 4 or 8", width);
    if (member->item_bytes == 0 || (member->layout && member->layout->bytes != member->item_bytes))
        return fail(FERRY_INVALID,
                    "its items have %zu bytes, which is 0 or differs from the size in their layout",
                    member->item_bytes);
    return check_alignment(member->align);
}

static ferry_status check_layout(const ferry_layout *layout, const struct span *span)
{
    if (!layout || layout->bytes == 0 || (layout->count > 0 && !layout->members))
        return fail(FERRY_INVALID, "the layout of the structs at %p is NULL or not filled in",
                    (void *)span->host);
    if (span->bytes % layout->bytes != 0)
        return fail(FERRY_INVALID, "%zu bytes at %p are not a whole number of structs of %zu",
                    span->bytes, (void *)span->host, layout->bytes);
    for (size_t i = 0; i < layout->count; i++)
        if (check_member(&layout->members[i], layout->bytes) != FERRY_OK)
            return fail(FERRY_INVALID, "member %zu of the structs at %p: %s", i, (void *)span->host,
                        ferry_error());
    return FERRY_OK;
}

static uint64_t count_of_items(const ferry_member *member, const char *item)
{
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } count = {.u64 = max_size(member->count, 1)};
    size_t width = member->count_bytes;
    memcpy(&count, item + member->count_offset, width);
    return width == 1 ? count.u8 : width == 2 ? count.u16 : width == 4 ? count.u32 : count.u64;
}

/* Records the pointer `member` of the struct at `item`, which is in span `parent`. Adds a span for
 * the pointer's target, unless that was visited before. */
static ferry_status follow_pointer(const struct walk *walk, uint32_t parent, char *item,
                                   const ferry_member *member, bool is_copied)
{
    struct plan *plan = walk->plan;
    struct pointer pointer = {item + member->offset, pointer_at(item + member->offset), parent,
                              .target = NO_SPAN};
    if ((uintptr_t)pointer.word % sizeof(void *) != 0)
        return fail(FERRY_INVALID, "the pointer at %p is not aligned", (void *)pointer.word);
    uint64_t count = pointer.value ? count_of_items(member, item) : 0;
    size_t bytes;
    if (__builtin_mul_overflow(count, member->item_bytes, &bytes) ||
        !range_fits((uintptr_t)pointer.value, bytes, PTRDIFF_MAX))
        return fail(FERRY_INVALID,
                    "the pointer at %p leads to %zu items, which is more than any memory holds",
                    (void *)pointer.word, (size_t)count);
    ferry_status status = make_room(plan, 1);
    if (status != FERRY_OK || (status = reserve_visited(walk)) != FERRY_OK)
        return status;

    if (bytes > 0) {
        struct span *span = draft_target(walk, pointer.value, bytes, member->align, is_copied);
        span->layout = member->layout;
        uint32_t *visit = find_visited(plan, span);
        if (*visit == NO_SPAN)
            *visit = (uint32_t)plan->spans.count++;
        pointer.target = *visit;
        struct span *target = &plan->spans.items[pointer.target];
        target->align = max_size(target->align, member->align);
    }
    VECTOR_PUSH(&plan->pointers) = pointer;
    return FERRY_OK;
}

static ferry_status follow_members(const struct walk *walk, uint32_t parent, bool is_copied)
{
    struct span span = walk->plan->spans.items[parent]; /* the vector may be reallocated */
    const ferry_layout *layout = span.layout;
    ferry_status status = check_layout(layout, &span);
    for (size_t at = 0; status == FERRY_OK && at < span.bytes; at += layout->bytes)
        for (size_t i = 0; status == FERRY_OK && i < layout->count; i++) {
            const ferry_member *member = &layout->members[i];
            if (parent != walk->root ||
                is_selected(walk, span.host + at + member->offset) == is_copied)
                status = follow_pointer(walk, parent, span.host + at, member, is_copied);
        }
    return status;
}

/* Searches breadth first, so that a long linked list needs no stack. The first pass finds all that
 * the section leads to, so that it is copied even if pointers outside the section lead there too.
 * The second pass finds the rest. */
static ferry_status add_structs(const struct walk *walk)
{
    struct plan *plan = walk->plan;
    plan->visited.count = 0;
    plan->spans.items[walk->root].layout = walk->arg->layout;
    ferry_status status = FERRY_OK;
    uint32_t next = walk->root + 1;
    for (int is_copied = true; status == FERRY_OK && is_copied >= false; is_copied--) {
        status = follow_members(walk, walk->root, is_copied);
        for (; status == FERRY_OK && next < plan->spans.count; next++)
            if (plan->spans.items[next].layout)
                status = follow_members(walk, next, is_copied);
    }
    return status;
}

ferry_status plan_add(struct plan *plan, const struct arg *range)
{
    if (range->kind != ARG_RANGE && range->kind != ARG_PRESENT)
        return arg_refuse(range, "a host range");
    ferry_status status = arg_check_range(range);
    bool present = range->kind == ARG_PRESENT;
    if (status != FERRY_OK || (range->bytes == 0 && !present && plan->purpose != FOR_LAUNCH))
        return status;
    if (!VECTOR_RESERVE(&plan->spans, 1))
        return FERRY_NO_MEMORY;

    static const uint8_t allowed[] = {[FOR_MAP] = TO_DEVICE,
                                      [FOR_UPDATE] = TO_DEVICE | TO_HOST,
                                      [FOR_UNMAP] = TO_HOST,
                                      [FOR_LAUNCH] = TO_DEVICE | TO_HOST};
    uint8_t directions = range->directions & allowed[plan->purpose];
    bool sets_pointers = plan->purpose == FOR_MAP || directions & TO_DEVICE;
    uint32_t root = (uint32_t)plan->spans.count;
    VECTOR_PUSH(&plan->spans) = (struct span){
        .host = range->host,
        .bytes = present ? 1 : range->bytes,
        .copied_offset = range->offset,
        .copied_bytes = range->copied_bytes,
        .align = range->align,
        .directions = directions,
        .rules = range->rules,
        .must_exist = present,
        .sets_pointers = sets_pointers,
    };
    if (range->depth == DEPTH_FLAT || range->bytes == 0)
        return FERRY_OK;
    if (!(plan->queue->device->memory.features & FERRY_POINTERS))
        return fail(FERRY_UNSUPPORTED, "%s has no addresses, so its data cannot hold pointers",
                    plan->queue->device->memory.name);
    struct walk walk = {plan, range, root,
                        .target = {.directions = directions,
                                   .rules = range->rules,
                                   .pointed_at = true,
                                   .sets_pointers = sets_pointers}};
    return range->depth == DEPTH_ROWS ? add_rows(&walk) : add_structs(&walk);
}
