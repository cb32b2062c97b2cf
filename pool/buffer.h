/* The records behind ferry_buffer handles, and the work that still names each. */
#ifndef POOL_BUFFER_H
#define POOL_BUFFER_H

#include "pool/backing/region.h"
#include "pool/base/tree.h"

enum owner {
    OWNED_BY_CALLER, /* ferry_free() refuses all others */
    OWNED_BY_PIPELINE,
    OWNED_BY_MAPPING,
    OWNED_AS_SCRATCH /* will be freed at once, so an allocation may wait for it */
};

#define LABEL_BYTES 48

struct buffer {
    _Atomic uint64_t id; /* the handle that is valid now, or 0 */
    ferry_pool *pool;
    struct mem_ref start; /* zero for a buffer of no bytes */
    size_t bytes;

    /* Its first `stale_bytes` may be an earlier buffer's: see async/core/zero.h. */
    _Atomic size_t stale_bytes;
    ferry_signal overwritten; /* the work that replaces all of those, if there is any */
    size_t clean_bytes;       /* at its end, which are not stale when it is next issued */

    /* The last use on each timeline. Whoever enqueues locks; once freed, they are the pool's. */
    ferry_signal *uses;
    uint32_t use_count, use_capacity; /* the latter is a power of two */
    ferry_signal first_uses[4];

    enum owner owner;
    bool adopted;          /* it has a region of its own, which is not the pool's memory */
    struct extent *extent; /* NULL if its bytes are the arena's */
    char *packed;          /* and then where they are */
    uint64_t last_id;
    char label[LABEL_BYTES]; /* written under the pool's lock; printable */
    uint64_t freed_at;       /* by the pool's count of frees */
    bool has_redzones;
    void *heap; /* with CHECK_HEAP, what it starts at in place of the pool's bytes */
    TAILQ_ENTRY(buffer) link;
    RB_ENTRY(buffer) by_address; /* see pinned.h */
};

TAILQ_HEAD(buffer_list, buffer);

/* A record with no valid handle. NULL, with the error set, if there is none to be had. */
struct buffer *buffer_record_take(void);
void buffer_record_give(struct buffer *buffer);

/* A record that is no buffer, and only keeps uses. */
void buffer_init_bare(struct buffer *buffer, ferry_pool *pool);
void buffer_release_bare(struct buffer *buffer);

/* Gives the record a handle that was never issued before, unless it has used them all. */
void buffer_issue(struct buffer *buffer);
bool buffer_is_worn_out(const struct buffer *buffer);

/* Whether a freed buffer can serve a request as it stands. `align` is not 0. */
static inline bool buffer_fits(const struct buffer *buffer, size_t bytes, size_t align)
{
    return buffer->bytes == bytes && ((uintptr_t)buffer->start.at & (align - 1)) == 0;
}

static inline bool buffer_is_stale(const struct buffer *buffer)
{
    /* Pairs with the store in zero_unless_overwritten(). */
    return atomic_load_explicit(&buffer->stale_bytes, memory_order_acquire) > 0;
}

/* Takes no lock. */
ferry_status buffer_find(ferry_buffer handle, struct buffer **buffer);

/* FERRY_OUT_OF_RANGE unless the range lies within the buffer. Host memory has no region here. */
ferry_status buffer_mem_ref(const struct buffer *buffer, size_t offset, size_t bytes,
                            struct mem_ref *ref);

/* Noting a use takes two steps, so that the second cannot fail once work is accepted. */
ferry_status buffer_expect_use(struct buffer *buffer, uint64_t timeline);
void buffer_note_use(struct buffer *buffer, ferry_signal use);

/* Both steps at once. */
ferry_status buffer_add_use(struct buffer *buffer, ferry_signal use);

/* Adds the uses of `from` that have not ended. */
ferry_status buffer_inherit_uses(struct buffer *buffer, struct buffer *from);

/* Whether any use has not ended. Then the last of `uses` is one, as later ones are forgotten. */
bool buffer_in_use(struct buffer *buffer);

#endif
