/* The memory that a device shares with its workers. It outlives each, and the next gets it at the
 * same addresses. No lock is needed. */
#ifndef ASYNC_BACKEND_PROCESS_SHARED_MEMORY_H
#define ASYNC_BACKEND_PROCESS_SHARED_MEMORY_H

#include "async/backend/process/supervisor.h"
#include "pool/base/vector.h"

/* A part of the file that is in use: a region, or what is left of one. */
struct extract {
    size_t offset, bytes;
    uint64_t address; /* the worker's */
};

struct shared_memory {
    int fd;
    uint64_t home; /* where workers are asked to put the file's start */

    pthread_mutex_t lock;
    size_t file_bytes;
    VECTOR(struct extract) extracts; /* by offset */
};

/* The close follows even if the open fails. */
ferry_status shared_open(struct shared_memory *memory);
void shared_close(struct shared_memory *memory);

/* As in struct memory_provider. */
ferry_status shared_alloc_region(struct shared_memory *memory, struct worker *worker,
                                 struct region *region);
ferry_status shared_warm(struct worker *worker, struct region *region, size_t offset, size_t bytes);
void shared_free_region(struct shared_memory *memory, struct worker *worker, struct region *region,
                        size_t offset, size_t bytes);

/* Gives a new worker all that is in use, while none of the above runs. FERRY_OVERLAP if that
 * worker has something of its own in the way, which another may not. */
ferry_status shared_restore(struct shared_memory *memory, struct worker *worker);

#endif
