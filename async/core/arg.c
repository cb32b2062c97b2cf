/* The public functions that make a ferry_arg, such as ferry_i32() and ferry_in(). Each only fills
 * in a struct arg. For what a launch then does with it, see async/ops/launch.c. */
#include "async/core/arg.h"

#include "pool/base/error.h"

static ferry_arg pack(struct arg arg)
{
    ferry_arg packed = {{0}};
    memcpy(&packed, &arg, sizeof arg);
    return packed;
}

/* A faster pack() for the kinds of argument that a launch has by the dozen. The caller copies the
 * result 16 bytes at a time, and the CPU stalls unless it was also stored 16 bytes at a time.
 * Stored field by field, the arguments would cost more than the launch. */
static inline ferry_arg pack_plain(enum arg_kind kind, enum type type, uint64_t bits, size_t offset)
{
    typedef uint64_t pair __attribute__((vector_size(16)));
    _Static_assert(offsetof(struct arg, bits) == 8 && offsetof(struct arg, offset) == 32, "layout");
    uint64_t head;
    memcpy(&head, &(struct arg){kind, (uint8_t)type, .bits = 0}, sizeof head);
    ferry_arg packed = {{0}};
    memcpy(&packed.opaque[0], &(pair){head, bits}, sizeof(pair));
    memcpy(&packed.opaque[4], &(pair){offset, 0}, sizeof(pair));
    return packed;
}

static inline ferry_arg scalar(enum type type, const void *value, size_t size)
{
    uint64_t bits = 0;
    memcpy(&bits, value, size);
    return pack_plain(ARG_SCALAR, type, bits, 0);
}

ferry_arg ferry_i32(int32_t value)
{
    return scalar(TYPE_I32, &value, sizeof value);
}

ferry_arg ferry_u32(uint32_t value)
{
    return scalar(TYPE_U32, &value, sizeof value);
}

ferry_arg ferry_i64(int64_t value)
{
    return scalar(TYPE_I64, &value, sizeof value);
}

ferry_arg ferry_u64(uint64_t value)
{
    return scalar(TYPE_U64, &value, sizeof value);
}

ferry_arg ferry_f32(float value)
{
    return scalar(TYPE_F32, &value, sizeof value);
}

ferry_arg ferry_f64(double value)
{
    return scalar(TYPE_F64, &value, sizeof value);
}

ferry_arg ferry_at(ferry_buffer buffer, size_t offset)
{
    return pack_plain(ARG_BUFFER, TYPE_POINTER, buffer.id, offset);
}

ferry_arg ferry_address(uint64_t device_address)
{
    return pack_plain(ARG_ADDRESS, TYPE_POINTER, device_address, 0);
}

ferry_arg ferry_uses(ferry_buffer buffer)
{
    return pack_plain(ARG_USES, TYPE_UNKNOWN, buffer.id, 0);
}

ferry_arg ferry_value(const void *host, size_t bytes)
{
    return pack((struct arg){ARG_VALUE, TYPE_POINTER, .host = (char *)host, .bytes = bytes});
}

static ferry_arg range(const void *host, size_t bytes, uint8_t directions)
{
    return pack((struct arg){ARG_RANGE, TYPE_POINTER, directions, .host = (char *)host,
                             .bytes = bytes, .copied_bytes = bytes});
}

ferry_arg ferry_in(const void *host, size_t bytes)
{
    return range(host, bytes, TO_DEVICE);
}

ferry_arg ferry_out(void *host, size_t bytes)
{
    return range(host, bytes, TO_HOST);
}

ferry_arg ferry_inout(void *host, size_t bytes)
{
    return range(host, bytes, TO_DEVICE | TO_HOST);
}

ferry_arg ferry_nocopy(const void *host, size_t bytes)
{
    return range(host, bytes, 0);
}

ferry_arg ferry_present(const void *host)
{
    return pack_plain(ARG_PRESENT, TYPE_POINTER, (uintptr_t)host, 0);
}

/* Returns `changed`, a modified copy of `original`, if the modifier `applies` to this kind of
 * argument. Otherwise returns an ARG_INVALID that holds `error`. An argument that is already
 * invalid keeps its first error. */
static ferry_arg apply_modifier(const ferry_arg *original, struct arg changed, bool applies,
                                const char *error)
{
    if (changed.kind == ARG_INVALID)
        return *original;
    return pack(applies ? changed : (struct arg){ARG_INVALID, .error = error});
}

ferry_arg ferry_aligned(ferry_arg range, size_t align)
{
    struct arg arg = *arg_view(&range);
    arg.align = align;
    return apply_modifier(&range, arg,
                          arg.kind == ARG_RANGE || arg.kind == ARG_VALUE || arg.kind == ARG_PRESENT,
                          "ferry_aligned() takes a host range");
}

ferry_arg ferry_section(ferry_arg range, size_t offset, size_t bytes)
{
    struct arg arg = *arg_view(&range);
    arg.offset = offset;
    arg.copied_bytes = bytes;
    return apply_modifier(&range, arg, arg.kind == ARG_RANGE, "ferry_section() takes a host range");
}

ferry_arg ferry_once(ferry_arg range)
{
    struct arg arg = *arg_view(&range);
    arg.rules |= RULE_ONCE;
    return apply_modifier(&range, arg, arg.kind == ARG_RANGE || arg.kind == ARG_PRESENT,
                          "ferry_once() takes a host range");
}

ferry_arg ferry_unique(ferry_arg range)
{
    struct arg arg = *arg_view(&range);
    arg.rules |= RULE_UNIQUE;
    return apply_modifier(&range, arg, arg.kind == ARG_RANGE, "ferry_unique() takes a host range");
}

ferry_arg ferry_rows(ferry_arg table, const ferry_row *rows, size_t count)
{
    struct arg arg = *arg_view(&table);
    bool applies = arg.kind == ARG_RANGE && arg.depth == DEPTH_FLAT;
    arg.depth = DEPTH_ROWS;
    arg.rows = rows;
    arg.row_count = count;
    return apply_modifier(&table, arg, applies, "ferry_rows() takes a plain host range");
}

ferry_arg ferry_deep(ferry_arg structs, const ferry_layout *layout)
{
    struct arg arg = *arg_view(&structs);
    bool applies = arg.kind == ARG_RANGE && arg.depth == DEPTH_FLAT;
    arg.depth = DEPTH_STRUCTS;
    arg.layout = layout;
    return apply_modifier(&structs, arg, applies, "ferry_deep() takes a plain host range");
}

ferry_status arg_refuse(const struct arg *arg, const char *wanted)
{
    if (arg->kind == ARG_INVALID)
        return fail(FERRY_INVALID, "%s", arg->error);
    if (arg->kind < ARG_SCALAR || arg->kind > ARG_INVALID)
        return fail(FERRY_INVALID, "it was not made by one of ferry's functions");
    return fail(FERRY_INVALID, "it is not %s", wanted);
}

ferry_status arg_check_range(const struct arg *arg)
{
    ferry_status status = check_host_range(arg->host, arg->bytes);
    if (status == FERRY_OK)
        status = check_alignment(arg->align);
    if (status == FERRY_OK && !range_fits(arg->offset, arg->copied_bytes, arg->bytes))
        return fail(FERRY_OUT_OF_RANGE,
                    "a section of %zu bytes at offset %zu passes the end of the %zu bytes at %p",
                    arg->copied_bytes, arg->offset, arg->bytes, (void *)arg->host);
    return status;
}
