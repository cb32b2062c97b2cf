/* The memory that a device shares with its worker. It outlives the worker, and the next worker maps
 * it at the same addresses. The caller needs no lock. */
#ifndef ASYNC_BACKEND_PROCESS_SHARED_MEMORY_H
#define ASYNC_BACKEND_PROCESS_SHARED_MEMORY_H

#include "async/backend/process/supervisor.h"
#include "pool/base/vector.h"

/* A range of the file that is in use: a region, or what is left of one. */
struct file_range {
    size_t offset, bytes;
    uint64_t address; /* in the worker */
};

struct shared_memory {
    int fd;
    uint64_t base_address; /* where workers are asked to map offset 0 of the file */

    pthread_mutex_t lock; /* protects the fields below */
    size_t file_bytes;
    VECTOR(struct file_range) ranges; /* sorted by offset */
};

/* Call shared_close() even if shared_open() fails. */
ferry_status shared_open(struct shared_memory *memory);
void shared_close(struct shared_memory *memory);

/* These implement `alloc`, `warm` and `free` of struct memory_provider. */
ferry_status shared_alloc_region(struct shared_memory *memory, struct worker *worker,
                                 struct region *region);
ferry_status shared_warm(struct worker *worker, struct region *region, size_t offset, size_t bytes);
void shared_free_region(struct shared_memory *memory, struct worker *worker, struct region *region,
                        size_t offset, size_t bytes);

/* Maps every range in use into a new worker. No other function here may run meanwhile.
 * FERRY_OVERLAP: this worker has a mapping of its own in the way, and another worker may
 * succeed. */
ferry_status shared_restore(struct shared_memory *memory, struct worker *worker);

#endif
