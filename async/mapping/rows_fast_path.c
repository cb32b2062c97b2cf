/* The short way for an update of many rows, where planning would cost more than copying. */
#include "async/mapping/plan.h"

/* The table's mapping, if this is a one-way move of all the rows that were mapped with it. */
static struct mapping *usual_table(struct plan *plan, const struct arg *arg)
{
    size_t count = arg->bytes / sizeof(void *);
    if (arg->kind != ARG_RANGE || arg->depth != DEPTH_ROWS || count == 0 || arg->align > 0 ||
        (arg->directions != TO_DEVICE && arg->directions != TO_HOST) || arg->offset > 0 ||
        arg->copied_bytes != arg->bytes || ((uintptr_t)arg->host | arg->bytes) % sizeof(void *) ||
        !arg->rows || (arg->row_count != 1 && arg->row_count != count))
        return NULL;
    struct mapping *table = range_table_find(&plan->map->present, arg->host, arg->bytes);
    char *end = arg->host + (table && mapping_holds(table, arg->host, arg->bytes) ? arg->bytes : 0);
    return end != arg->host && table->pointers && mapping_seek(table, arg->host, end, false) == end
               ? table
               : NULL;
}

bool plan_route_rows(struct plan *plan, const struct arg *arg)
{
    struct mapping *table = usual_table(plan, arg), *mapping = table;
    size_t count = arg->bytes / sizeof(void *), total = 0;
    bool up = arg->directions == TO_DEVICE;
    struct route *route = up ? &plan->up : &plan->down;
    if (!table || table->is_stale || !VECTOR_RESERVE(&route->moves, count + 1) ||
        !VECTOR_RESERVE(&plan->addresses, count) || !VECTOR_RESERVE(&plan->buffers, 1))
        return false;

    char *const *hosts = (char *const *)arg->host;
    struct copy *moves = route->moves.items + up; /* after the one for the pointers */
    uint64_t *addresses = plan->addresses.items;
    const ferry_row *row = arg->rows;
    for (size_t i = 0, step = arg->row_count > 1; i < count; i++, row += step) {
        size_t bytes = row->bytes;
        mapping = bytes > 0 ? range_table_find_after(&plan->map->present, mapping, hosts[i], bytes)
                            : NULL;
        if (!mapping || !mapping_holds(mapping, hosts[i], bytes) || mapping->pointers ||
            !mapping->pointed_at || mapping->is_stale || row->align || row->section_offset ||
            row->section_bytes)
            return false;
        struct mem_ref host = {.at = hosts[i]}, copy = mapping_mem_ref(mapping, hosts[i]);
        moves[i] = up ? (struct copy){copy, host, bytes} : (struct copy){host, copy, bytes};
        addresses[i] = mem_ref_device_address(copy);
        total += bytes;
        if (up)
            mapping_note_upload(mapping, bytes);
    }
    if (up) {
        mapping_note_upload(table, arg->bytes);
        moves[-1] = (struct copy){.to = mapping_mem_ref(table, arg->host), .bytes = arg->bytes};
        plan->address_moves = 1;
        plan->addresses.count = count;
        total += arg->bytes;
    }
    route->moves.count = count + up;
    route->bytes = total;
    VECTOR_PUSH(&plan->buffers) = table->buffer;
    plan->follows_pointers = true;
    return true;
}
