/* A plan: what one API call does with host ranges. It is built in this order:
 *
 *     plan_acquire(), then plan_add() for each argument    no lock
 *     plan_find() or plan_find_or_create()                 the map lock, from here on
 *     plan_compute()
 *     plan_add_waits(), plan_add_copies(), plan_end()      inside a submission
 *     plan_release()                                       no lock
 */
#ifndef ASYNC_MAPPING_PLAN_H
#define ASYNC_MAPPING_PLAN_H

#include "async/core/arg.h"
#include "async/core/range_table.h"
#include "async/core/submission.h"
#include "pool/base/vector.h"

/* The mappings of one device. */
struct map {
    /* The map lock. It is taken before the engine lock, and is never held while waiting for a
     * signal, because a callback may need it. */
    pthread_mutex_t lock;
    struct range_table present;
    unsigned allocating;          /* maps that have released the lock to allocate */
    unsigned retrying;            /* maps that ran out of memory, and are trying again alone */
    pthread_cond_t count_is_zero; /* broadcast when either count becomes 0 */

    /* Ranges that were unmapped under ferry_once(), and whose download may not have ended. */
    struct range_table pending_unmap;
    struct mapping_list pending_unmap_list; /* the same records, oldest first */

    struct mapping_list spares; /* records for reuse */

    /* Not a real buffer, only a set of uses: the downloads of pending unmaps that a later unmap on
     * another queue has replaced. That queue may fail, and would then not wait for them. */
    struct buffer superseded;

    /* Not a real buffer, only a set of uses: all commands that may follow pointers. A mapping that
     * is pointed at inherits them when it is unmapped, so a launch need not list each row that it
     * reaches. */
    struct buffer pointer_users;

    _Atomic(struct plan *) spare_plan;
};

/* A span: an argument's host range, or a range that its pointers lead to. */
struct span {
    char *host;
    size_t bytes;
    size_t copied_offset, copied_bytes; /* the section to copy */
    size_t align;
    struct mapping *mapping;
    const ferry_layout *layout; /* of its items, if they hold pointers */
    uint8_t directions, rules;
    bool must_exist;    /* made by ferry_present(), and one byte long */
    bool pointed_at;    /* it was found through a pointer */
    bool sets_pointers; /* its pointers are written even if its bytes are not copied */
    bool repoints;      /* it was mapped before, and this map points it at a new mapping */
};

#define NO_SPAN UINT32_MAX

/* A pointer that lies in one span, and leads to another span or to no bytes. */
struct pointer {
    char *word, *value;      /* its host address, and what it holds */
    uint32_t parent, target; /* indexes of the two spans; `target` may be NO_SPAN */
    bool marked;             /* this plan marked it in its mapping, which plan_undo() reverses */
};

enum purpose { FOR_MAP, FOR_UPDATE, FOR_UNMAP, FOR_LAUNCH };

struct wait {
    ferry_signal signal;
    bool order_only;
};

/* The copies of one direction, and their total size. */
struct copy_list {
    VECTOR(struct copy) copies;
    size_t bytes;
};

struct plan {
    ferry_queue *queue;
    struct map *map;
    enum purpose purpose;

    VECTOR(struct span) spans;
    VECTOR(struct pointer) pointers;
    VECTOR(uint32_t) visited;    /* a hash table of the indexes of one argument's spans */
    VECTOR(struct span *) order; /* the spans, sorted by address */

    VECTOR(struct wait) waits;
    struct copy_list uploads, downloads;
    VECTOR(uint64_t) addresses; /* the device addresses to write into pointers */
    size_t address_copies;      /* how many of the first uploads write `addresses` */
    VECTOR(struct box) boxes;
    VECTOR(struct buffer *) buffers; /* those that the commands use */
    bool follows_pointers;           /* the commands may follow pointers */
};

/* Notes an upload of `bytes` to the mapping. An upload of all of it makes up for a first map that
 * failed. */
static inline void mapping_note_upload(struct mapping *mapping, size_t bytes)
{
    if (mapping->upload_pending && bytes == mapping->bytes)
        mapping->upload_pending = !signal_ended(mapping->transfer);
}

/* Gets an empty plan. plan_release(), which accepts NULL, keeps one for reuse in each map. */
ferry_status plan_acquire(ferry_queue *queue, enum purpose purpose, struct plan **plan);
void plan_release(struct plan *plan);
void plan_free(struct plan *plan);

/* Adds a span for the range, and then one for each range that its pointers lead to. */
ferry_status plan_add(struct plan *plan, const struct arg *range);

/* Sets the span's mapping, or NULL if the span overlaps none. FERRY_OVERLAP if it lies partly
 * inside one. `previous` is the mapping that was found just before, or NULL. */
ferry_status span_find(struct map *map, struct span *span, struct mapping *previous);

/* Sets the error for a span that has no mapping, and returns FERRY_NOT_PRESENT. */
ferry_status span_refuse_absent(const struct span *span);

/* Checks that the span's device address has the alignment that the span asks for. */
ferry_status span_check_alignment(const struct span *span);

/* Looks up the mappings of the spans from `first` up to `end`. Unless `optional`, a missing one is
 * an error. */
ferry_status plan_find(struct plan *plan, size_t first, size_t end, bool optional);

/* Makes the plan's commands wait for `signal` too, as submission_add_wait() does. */
ferry_status plan_wait(struct plan *plan, ferry_signal signal, bool order_only);

/* Makes the plan's commands wait for the downloads of pending unmaps that overlap this range. */
ferry_status plan_wait_for_pending_unmaps(struct plan *plan, const char *host, size_t bytes);

/* Works out the plan's copies, waits and buffers. A mapping with a `map_count` of 0 is taken to be
 * one that this call creates or ends. Spans without a mapping are skipped. */
ferry_status plan_compute(struct plan *plan);

/* The fast path for an update whose only argument is `arg`. It does the work of plan_add(),
 * plan_find() and plan_compute() in one pass, in a third of the time. Returns false, with the plan
 * still empty, unless the argument is plain rows that are all mapped. */
bool plan_compute_rows(struct plan *plan, const struct arg *arg);

/* These add the plan's waits, and its copies of one direction, to a submission. */
void plan_add_waits(const struct plan *plan, struct submission *submission);
void plan_add_copies(const struct plan *plan, struct submission *submission,
                     enum direction direction);

/* Calls submission_end() with the plan's buffers added to `buffers`. */
ferry_status plan_end(struct plan *plan, struct submission *submission,
                      struct buffer *const *buffers, size_t count, ferry_signal *done);

/* Reverses what plan_compute() did to the mappings. Call it after any error. */
void plan_undo(struct plan *plan);

#endif
