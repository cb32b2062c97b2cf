/* The fast path for an update of many rows, where general planning would cost more than copying. */
#include "async/core/zero.h"
#include "async/mapping/plan.h"

/* Returns the mapping of the row table, if the argument copies all rows in one direction and the
 * table was mapped with its pointers. Otherwise returns NULL. */
static struct mapping *find_row_table(struct plan *plan, const struct arg *arg)
{
    size_t count = arg->bytes / sizeof(void *);
    if (arg->kind != ARG_RANGE || arg->depth != DEPTH_ROWS || count == 0 || arg->align > 0 ||
        (arg->directions != TO_DEVICE && arg->directions != TO_HOST) || arg->offset > 0 ||
        arg->copied_bytes != arg->bytes || ((uintptr_t)arg->host | arg->bytes) % sizeof(void *) ||
        !arg->rows || (arg->row_count != 1 && arg->row_count != count))
        return NULL;
    struct mapping *table = range_table_find(&plan->map->present, arg->host, arg->bytes);
    char *end = arg->host + (table && mapping_holds(table, arg->host, arg->bytes) ? arg->bytes : 0);
    return end != arg->host && table->pointer_bits &&
                   mapping_seek(table, arg->host, end, false) == end
               ? table
               : NULL;
}

/* Whether the device copy still waits for its first upload or its zeroing, which only the general
 * path handles. */
static bool stays_stale(struct mapping *mapping)
{
    if (mapping->is_stale && zero_before_use(mapping->buffer) == FERRY_OK)
        mapping->is_stale = buffer_is_stale(mapping->buffer);
    return mapping->is_stale;
}

bool plan_compute_rows(struct plan *plan, const struct arg *arg)
{
    struct mapping *table = find_row_table(plan, arg), *mapping = table;
    size_t count = arg->bytes / sizeof(void *), total = 0;
    bool is_upload = arg->directions == TO_DEVICE;
    struct copy_list *list = is_upload ? &plan->uploads : &plan->downloads;
    if (!table || stays_stale(table) || !VECTOR_RESERVE(&list->copies, count + 1) ||
        !VECTOR_RESERVE(&plan->addresses, count) || !VECTOR_RESERVE(&plan->buffers, 1))
        return false;

    char *const *hosts = (char *const *)arg->host;
    /* The first upload is kept for the pointers in the table. */
    struct copy *copies = list->copies.items + is_upload;
    uint64_t *addresses = plan->addresses.items;
    const ferry_row *row = arg->rows;
    for (size_t i = 0, step = arg->row_count > 1; i < count; i++, row += step) {
        size_t bytes = row->bytes;
        mapping = bytes > 0 ? range_table_find_after(&plan->map->present, mapping, hosts[i], bytes)
                            : NULL;
        if (!mapping || !mapping_holds(mapping, hosts[i], bytes) || mapping->pointer_bits ||
            !mapping->pointed_at || stays_stale(mapping) || row->align || row->section_offset ||
            row->section_bytes)
            return false;
        struct mem_ref host = {.at = hosts[i]}, device = mapping_mem_ref(mapping, hosts[i]);
        copies[i] =
            is_upload ? (struct copy){device, host, bytes} : (struct copy){host, device, bytes};
        addresses[i] = mem_ref_device_address(device);
        total += bytes;
        if (is_upload)
            mapping_note_upload(mapping, bytes);
    }
    if (is_upload) {
        mapping_note_upload(table, arg->bytes);
        copies[-1] = (struct copy){.to = mapping_mem_ref(table, arg->host), .bytes = arg->bytes};
        plan->address_copies = 1;
        plan->addresses.count = count;
        total += arg->bytes;
    }
    list->copies.count = count + is_upload;
    list->bytes = total;
    VECTOR_PUSH(&plan->buffers) = table->buffer;
    plan->follows_pointers = true;
    return true;
}
