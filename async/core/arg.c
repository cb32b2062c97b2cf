/* The functions that make arguments. */
#include "async/core/arg.h"

#include "pool/base/error.h"

static ferry_arg seal(struct arg arg)
{
    ferry_arg sealed = {{0}};
    memcpy(&sealed, &arg, sizeof arg);
    return sealed;
}

/* For the kinds that a launch has by the dozen. The caller copies the result 16 bytes at a time,
 * which stalls unless it was stored so: field by field, making arguments costs more than a launch.
 */
static inline ferry_arg seal_plain(enum arg_kind kind, enum type type, uint64_t bits, size_t offset)
{
    typedef uint64_t pair __attribute__((vector_size(16)));
    _Static_assert(offsetof(struct arg, bits) == 8 && offsetof(struct arg, offset) == 32, "layout");
    uint64_t head;
    memcpy(&head, &(struct arg){kind, (uint8_t)type, .bits = 0}, sizeof head);
    ferry_arg sealed = {{0}};
    memcpy(&sealed.opaque[0], &(pair){head, bits}, sizeof(pair));
    memcpy(&sealed.opaque[4], &(pair){offset, 0}, sizeof(pair));
    return sealed;
}

static inline ferry_arg scalar(enum type type, const void *value, size_t size)
{
    uint64_t bits = 0;
    memcpy(&bits, value, size);
    return seal_plain(ARG_SCALAR, type, bits, 0);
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
    return seal_plain(ARG_BUFFER, TYPE_POINTER, buffer.id, offset);
}

ferry_arg ferry_address(uint64_t device_address)
{
    return seal_plain(ARG_ADDRESS, TYPE_POINTER, device_address, 0);
}

ferry_arg ferry_uses(ferry_buffer buffer)
{
    return seal_plain(ARG_USES, TYPE_UNKNOWN, buffer.id, 0);
}

ferry_arg ferry_value(const void *host, size_t bytes)
{
    return seal((struct arg){ARG_VALUE, TYPE_POINTER, .host = (char *)host, .bytes = bytes});
}

static ferry_arg range(const void *host, size_t bytes, uint8_t directions)
{
    return seal((struct arg){ARG_RANGE, TYPE_POINTER, directions, .host = (char *)host,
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
    return seal_plain(ARG_PRESENT, TYPE_POINTER, (uintptr_t)host, 0);
}

/* Seals the changed copy of `original` if the change suits it. The first mistake is kept. */
static ferry_arg amend(const ferry_arg *original, struct arg changed, bool suits,
                       const char *mistake)
{
    if (changed.kind == ARG_MISTAKE)
        return *original;
    return seal(suits ? changed : (struct arg){ARG_MISTAKE, .mistake = mistake});
}

ferry_arg ferry_aligned(ferry_arg range, size_t align)
{
    struct arg arg = *arg_open(&range);
    arg.align = align;
    return amend(&range, arg,
                 arg.kind == ARG_RANGE || arg.kind == ARG_VALUE || arg.kind == ARG_PRESENT,
                 "ferry_aligned() takes a host range");
}

ferry_arg ferry_section(ferry_arg range, size_t offset, size_t bytes)
{
    struct arg arg = *arg_open(&range);
    arg.offset = offset;
    arg.copied_bytes = bytes;
    return amend(&range, arg, arg.kind == ARG_RANGE, "ferry_section() takes a host range");
}

ferry_arg ferry_once(ferry_arg range)
{
    struct arg arg = *arg_open(&range);
    arg.rules |= RULE_ONCE;
    return amend(&range, arg, arg.kind == ARG_RANGE || arg.kind == ARG_PRESENT,
                 "ferry_once() takes a host range");
}

ferry_arg ferry_unique(ferry_arg range)
{
    struct arg arg = *arg_open(&range);
    arg.rules |= RULE_UNIQUE;
    return amend(&range, arg, arg.kind == ARG_RANGE, "ferry_unique() takes a host range");
}

ferry_arg ferry_rows(ferry_arg table, const ferry_row *rows, size_t count)
{
    struct arg arg = *arg_open(&table);
    bool suits = arg.kind == ARG_RANGE && arg.depth == DEPTH_FLAT;
    arg.depth = DEPTH_ROWS;
    arg.rows = rows;
    arg.row_count = count;
    return amend(&table, arg, suits, "ferry_rows() takes a plain host range");
}

ferry_arg ferry_deep(ferry_arg structs, const ferry_layout *layout)
{
    struct arg arg = *arg_open(&structs);
    bool suits = arg.kind == ARG_RANGE && arg.depth == DEPTH_FLAT;
    arg.depth = DEPTH_STRUCTS;
    arg.layout = layout;
    return amend(&structs, arg, suits, "ferry_deep() takes a plain host range");
}

ferry_status arg_refuse(const struct arg *arg, const char *wanted)
{
    if (arg->kind == ARG_MISTAKE)
        return fail(FERRY_INVALID, "%s", arg->mistake);
    if (arg->kind < ARG_SCALAR || arg->kind > ARG_MISTAKE)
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
