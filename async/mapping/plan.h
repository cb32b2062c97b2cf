/* What one call does with host ranges. A plan is made in this order:
 *
 *     plan_take(), plan_add() for each argument      no lock
 *     the spans get their mappings                   the map's lock, from here on
 *     plan_route()
 *     plan_add_waits(), plan_add_copies(), plan_end() in a piece
 *     plan_give()                                    no lock
 */
#ifndef ASYNC_MAPPING_PLAN_H
#define ASYNC_MAPPING_PLAN_H

#include "async/core/arg.h"
#include "async/core/range_table.h"
#include "async/core/submission.h"
#include "pool/base/vector.h"

/* The mappings of one device. */
struct map {
    /* Taken before the engine's lock, and never held while waiting: a callback may want it. */
    pthread_mutex_t lock;
    struct range_table present;
    unsigned allocating;    /* maps that have dropped the lock for that */
    unsigned insisting;     /* maps that found no memory, and are trying alone */
    pthread_cond_t settled; /* one of the two has become 0 */

    /* Unmapped under OpenMP's rule, with their bytes perhaps still on the way back. */
    struct range_table pending_unmap;
    struct mapping_list departures, spares;

    /* Has only uses: downloads whose range has departed again since, on another queue. That queue
     * may fail, and then no longer waits for them. */
    struct buffer superseded;

    /* Has only uses: all work that may follow pointers. What is pointed at inherits them when it
     * is unmapped, so a launch need not name each row that it reaches. */
    struct buffer reached;

    _Atomic(struct plan *) spare_plan;
};

/* An argument's range, or one that its pointers lead to. */
struct span {
    char *host;
    size_t bytes;
    size_t copied_offset, copied_bytes;
    size_t align;
    struct mapping *mapping;
    const ferry_layout *layout; /* of its items, if they hold pointers */
    uint8_t directions, rules;
    bool must_exist; /* ferry_present(), which stands for one byte */
    bool pointed_at;
    bool sets_pointers; /* its own, on the device, whether or not its bytes move */
    bool repoints;      /* it was mapped before, and a map now points it at a new mapping */
};

#define NO_SPAN UINT32_MAX

/* A pointer that lies in one span and leads to another, or to no bytes. */
struct link {
    char *word, *value;
    uint32_t owner, target;
    bool marked; /* by this plan */
};

enum purpose { FOR_MAP, FOR_UPDATE, FOR_UNMAP, FOR_LAUNCH };

struct wait {
    ferry_signal signal;
    bool order_only;
};

struct route {
    VECTOR(struct copy) moves;
    size_t bytes;
};

struct plan {
    ferry_queue *queue;
    struct map *map;
    enum purpose purpose;

    VECTOR(struct span) spans;
    VECTOR(struct link) links;
    VECTOR(uint32_t) visited;    /* a hash table of one argument's spans */
    VECTOR(struct span *) order; /* by address */

    VECTOR(struct wait) waits;
    struct route up, down;
    VECTOR(uint64_t) addresses; /* what the first of the moves `up` write into pointers */
    size_t address_moves;
    VECTOR(struct box) boxes;
    VECTOR(struct buffer *) buffers;
    bool follows_pointers; /* the work may follow pointers */
};

/* Sending all of a mapping makes good a first map that failed. */
static inline void mapping_note_upload(struct mapping *mapping, size_t bytes)
{
    if (mapping->upload_pending && bytes == mapping->bytes)
        mapping->upload_pending = !signal_ended(mapping->moved);
}

ferry_status plan_take(ferry_queue *queue, enum purpose purpose, struct plan **plan);
void plan_give(struct plan *plan);
void plan_free(struct plan *plan);

/* Adds a span for the range, and then one for each range that its pointers lead to. */
ferry_status plan_add(struct plan *plan, const struct arg *range);

/* Gives a span its mapping, or NULL if it lies outside all. FERRY_OVERLAP for one that lies
 * partly inside. `previous` is a mapping that was found just before, or NULL. */
ferry_status span_find(struct map *map, struct span *span, struct mapping *previous);
ferry_status span_refuse_absent(const struct span *span);
ferry_status span_check_alignment(const struct span *span);

/* Gives spans from `first` up to `end` their mappings, which must be there unless `optional`. */
ferry_status plan_find(struct plan *plan, size_t first, size_t end, bool optional);

/* Later work waits for this too. */
ferry_status plan_wait(struct plan *plan, ferry_signal signal, bool order_only);

/* Waits for the bytes that are on their way back to a range. */
ferry_status plan_wait_for_pending_unmaps(struct plan *plan, const char *host, size_t bytes);

/* Works out the moves and waits. It takes a mapping with no uses to be this call's to make or
 * end, and passes over spans that have no mapping. */
ferry_status plan_route(struct plan *plan);

/* All of the steps up to here in one pass, which takes a third of the time, for an update of only
 * this argument. False, with the plan still empty, for anything but plain rows that are mapped. */
bool plan_route_rows(struct plan *plan, const struct arg *arg);

void plan_add_waits(const struct plan *plan, struct submission *submission);
void plan_add_copies(const struct plan *plan, struct submission *submission,
                     enum direction direction);

/* submission_end(), with the plan's buffers as well. */
ferry_status plan_end(struct plan *plan, struct submission *submission,
                      struct buffer *const *buffers, size_t count, ferry_signal *done);

/* Takes back what plan_route() did to the mappings, after any refusal. */
void plan_undo(struct plan *plan);

#endif
