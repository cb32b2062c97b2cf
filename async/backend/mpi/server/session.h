/* A session is a device that the server has opened for a client. Only the serving thread changes a
 * session's lists. */
#ifndef ASYNC_BACKEND_MPI_SERVER_SESSION_H
#define ASYNC_BACKEND_MPI_SERVER_SESSION_H

#include "async/backend/mpi/protocol.h"
#include "async/core/device.h"
#include "pool/base/vector.h"

/* A range of a region that the client has not freed. */
struct allocation {
    struct region *region;
    size_t offset, bytes;
};

struct session {
    ferry_device *device;
    int client_rank;
    uint64_t client_handle;
    VECTOR(struct allocation) allocations;
    struct region adopted_memory; /* stands for all other addresses, which the client has adopted */
    char *folder;                 /* holds the kernels' files: see kernel_file.h */
    uint64_t reported_health;     /* see health_of() */
    LIST_ENTRY(session) link;
};

LIST_HEAD(session_list, session);

/* Both are slow, and are called without the engine lock. session_close() also frees the remaining
 * allocations. */
ferry_status session_open(int client_rank, const struct request *request, struct session **session);
void session_close(struct session *session);

/* Records a new region. Returns false, and changes nothing, if out of memory. Needs no lock. */
bool session_add_region(struct session *session, struct region *region);

/* Forgets a range that is about to be freed, and lowers the region's `kept`. Returns false, and
 * changes nothing, if out of memory. Needs no lock. */
bool session_remove_range(struct session *session, struct region *region, size_t offset,
                          size_t bytes);

/* Finds the region that holds a range of device addresses. Needs no lock. */
struct mem_ref session_mem_ref(struct session *session, uint64_t address, size_t bytes);

/* Tells the client if the device has been lost or restarted since the last report. Returns false if
 * out of memory. Needs the engine lock. */
bool session_report_health(struct session *session);

/* Ends a kernel that nobody waits for any more, by killing the device's worker process, if it has
 * one. Needs the engine lock. */
void session_interrupt(struct session *session);

#endif
