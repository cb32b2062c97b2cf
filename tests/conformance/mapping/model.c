/* Seeded calls on the table, against a plain array of intervals and a plain copy of the bytes. */
#include "support/mapped.h"

#include <string.h>

SUITE(mapping_model);

/* A call has a range in each of the first few zones, so its ranges never meet each other. */
enum { ZONES = 3, ZONE = 96, BYTES = ZONES * ZONE, STEPS = 1500 };
enum call { MAPS, UPDATES, UNMAPS };
enum { IN = 1, OUT = 2 };

struct interval {
    size_t start, end, uses;
};

struct range {
    size_t start, end, moved_start, moved_end;
    unsigned direction;
    bool once, unique;
};

static uint8_t host[BYTES];
static struct {
    struct interval intervals[BYTES];
    size_t count;
    uint8_t host[BYTES], device[BYTES];
    bool known[BYTES]; /* a new copy's bytes are unspecified until they move */
} model;
static uint64_t seed;

static size_t below(size_t bound)
{
    return random_next(&seed) % bound;
}

static struct interval *touching(size_t start, size_t end)
{
    for (size_t i = 0; i < model.count; i++)
        if (start < model.intervals[i].end && model.intervals[i].start < end)
            return &model.intervals[i];
    return NULL;
}

static struct range draw_range(enum call call, size_t zone)
{
    size_t start = zone * ZONE + below(ZONE), room = (zone + 1) * ZONE - start;
    struct interval *near = touching(start, start + room);
    if (near && below(4) < (call == MAPS ? 1 : 3)) {
        start = near->start + below(near->end - near->start);
        room = near->end - start;
    }
    size_t end = start + 1 + below(room < 16 ? room : 16);
    struct range range = {start, end, start, end, .direction = (unsigned)below(4)};
    if (below(4) == 0) {
        range.moved_start += below(end - start);
        range.moved_end -= below(end - range.moved_start);
    }
    if (call == UPDATES && range.direction == (IN | OUT))
        range.direction = IN;
    range.once = below(3) == 0;
    range.unique = call == MAPS && below(8) == 0;
    return range;
}

static ferry_arg argument_of(struct range range)
{
    uint8_t *at = host + range.start;
    size_t bytes = range.end - range.start;
    ferry_arg arg = (ferry_arg[]){ferry_nocopy(at, bytes), ferry_in(at, bytes),
                                  ferry_out(at, bytes), ferry_inout(at, bytes)}[range.direction];
    if (range.moved_end - range.moved_start < bytes)
        arg = ferry_section(arg, range.moved_start - range.start,
                            range.moved_end - range.moved_start);
    arg = range.once ? ferry_once(arg) : arg;
    return range.unique ? ferry_unique(arg) : arg;
}

static ferry_status verdict(enum call call, struct range range)
{
    struct interval *found = touching(range.start, range.end);
    if (!found)
        return call == MAPS ? FERRY_OK : FERRY_NOT_PRESENT;
    if (range.start < found->start || range.end > found->end)
        return FERRY_OVERLAP;
    return range.unique ? FERRY_ALREADY_MAPPED : FERRY_OK;
}

static void apply(enum call call, struct range range)
{
    struct interval *found = touching(range.start, range.end);
    if (!found) {
        found = &model.intervals[model.count++];
        *found = (struct interval){range.start, range.end, 0};
        memset(model.known + range.start, false, range.end - range.start);
    }
    found->uses += call == MAPS;
    bool moves = !range.once || call == UPDATES || found->uses == 1;
    for (size_t i = range.moved_start; moves && i < range.moved_end; i++) {
        if (call != UNMAPS && range.direction & IN) {
            model.device[i] = model.host[i];
            model.known[i] = true;
        }
        if (call != MAPS && range.direction & OUT)
            model.host[i] = model.known[i] ? model.device[i] : host[i];
    }
    if (call == UNMAPS && --found->uses == 0)
        *found = model.intervals[--model.count];
}

static void step(void)
{
    enum call call = (enum call[]){MAPS, MAPS, UPDATES, UNMAPS}[below(4)];
    size_t count = 1 + below(ZONES);
    struct range ranges[ZONES];
    ferry_arg args[ZONES];
    for (size_t i = 0; i < count; i++) {
        ranges[i] = draw_range(call, i);
        args[i] = argument_of(ranges[i]);
    }
    ferry_status status = call == MAPS      ? ferry_map(queue, args, count, NULL)
                          : call == UPDATES ? ferry_update(queue, args, count, NULL)
                                            : ferry_unmap(queue, args, count, NULL);

    /* Of several mistakes in one call, any may be the one that is told. */
    ferry_status expected = FERRY_OK;
    for (size_t i = 0; i < count; i++) {
        ferry_status own = verdict(call, ranges[i]);
        if (own != FERRY_OK && (expected == FERRY_OK || own == status))
            expected = own;
    }
    GIVES(expected, status);
    OK(ferry_finish(queue));
    for (size_t i = 0; i < count && status == FERRY_OK; i++)
        apply(call, ranges[i]);
}

Test(mapping_model, the_table_and_the_bytes_agree_with_it_after_every_call)
{
    for (uint64_t round = 1; round <= 3; round++) {
        seed = round;
        for (int i = 0; i < STEPS; i++) {
            memcpy(host, scratch_noise(BYTES, random_next(&seed)), BYTES);
            memcpy(model.host, host, BYTES);
            step();
            SAME_BYTES(host, model.host, BYTES);
            EQUAL(pool_info(ferry_device_pool(device)).buffers, model.count);
            for (size_t at = below(32); at < BYTES; at += 32)
                EQUAL(is_mapped(host + at), touching(at, at + 1) != NULL);
        }
        for (; model.count; model.count--)
            for (struct interval *last = &model.intervals[model.count - 1]; last->uses--;)
                OK(UNMAP(ferry_present(host + last->start)));
        NOTHING_IS_MAPPED();
    }
}
