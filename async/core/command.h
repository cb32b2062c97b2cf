/* One step of a queue, and one tick of its timeline. */
#ifndef ASYNC_CORE_COMMAND_H
#define ASYNC_CORE_COMMAND_H

#include "async/core/timeline.h"
#include "async/runtime/thread_pool.h"
#include "pool/backing/region.h"

enum command_kind {
    COMMAND_MARK,   /* nothing */
    COMMAND_COPY,   /* the payload is `count` of the struct that its shape names */
    COMMAND_LAUNCH, /* the payload is `count` 64-bit values, then a byte for the type of each */
    COMMAND_NATIVE, /* the payload is as for a launch, and all are pointers */
    COMMAND_CALL,   /* the user's function */
    COMMAND_TASK    /* the library's function, which may park: see queue_resume() */
};

struct copy {
    struct mem_ref to, from;
    size_t bytes;
};

struct box {
    struct side {
        struct mem_ref first;
        size_t row_stride, plane_stride;
    } to, from;
    size_t row_bytes, rows, planes;
};

static inline struct mem_ref side_row(const struct side *side, size_t y, size_t z)
{
    return mem_ref_after(side->first, y * side->row_stride + z * side->plane_stride);
}

struct fill {
    struct mem_ref to;
    size_t bytes, pattern_bytes;
    char pattern[];
};

enum shape { SHAPE_CONTIGUOUS, SHAPE_BOX, SHAPE_FILL };

/* The bytes of a COMMAND_COPY: all of them, and those that cross between host and device. */
struct traffic {
    size_t bytes, to_device, to_host;
    bool remote; /* some are out of the host's direct reach */
};

static inline bool mem_ref_is_remote(struct mem_ref ref)
{
    return ref.region && ref.region->remote;
}

static inline void traffic_add(struct traffic *traffic, struct mem_ref to, struct mem_ref from,
                               size_t bytes)
{
    traffic->bytes += bytes;
    traffic->to_device += to.region && !from.region ? bytes : 0;
    traffic->to_host += to.region ? 0 : bytes;
    traffic->remote |= mem_ref_is_remote(to) || mem_ref_is_remote(from);
}

/* What a piece of work counts against: see queue_wait_for_room(). */
enum quota { QUOTA_NONE, QUOTA_COMMANDS, QUOTA_WAITS, QUOTAS };

struct command {
    ferry_queue *queue;
    uint64_t tick;
    enum command_kind kind;
    enum quota quota;
    bool order_only, begun, ended;
    bool followed; /* the device waits for `prior`, and this ends when that does */
    struct failure *failure;

    ferry_signal prior;  /* must have succeeded before it starts; or ended, if `order_only` */
    struct waiter after; /* for that */

    /* Its function is blocked now until one of these ends. */
    const ferry_signal *waiting_on;
    size_t waiting_count;

    uint64_t ready_at;           /* accepted, and `prior` has ended; if the queue is observed */
    uint64_t begun_at, ended_at; /* of its latest run, if the queue is timed */

    union {
        struct {
            enum shape shape;
            struct traffic traffic;
            bool no_waiters; /* nothing waits for it but what follows on its queue */
        } copy;
        struct {
            ferry_kernel *kernel;
            uint64_t items;
            const ferry_grid *grid; /* with no zeros; NULL: the device chooses one for `items` */
            bool has_raw_pointers;  /* it has an address that is not a pool's */
        } launch;
        struct {
            ferry_status (*enqueue)(const ferry_native_call *call, void *user);
            void *user;
        } native;
        struct {
            ferry_status (*function)(void *user);
            void *user;
            enum job_kind kind;
        } call;
    };
    size_t count;
    void *payload;

    /* These outlive the work, as the queue reuses the record. */
    TAILQ_ENTRY(command) link;
    void *heap_payload;
    size_t heap_capacity;
    uint64_t small_payload[20];
};

TAILQ_HEAD(command_list, command);

/* The work has ended, with `failure` if it failed. */
void command_end(struct command *command, struct failure *failure);

/* The work whose function the calling thread is in, or NULL. Needs no lock. */
struct command *command_current(void);
void command_set_current(struct command *command);

#endif
