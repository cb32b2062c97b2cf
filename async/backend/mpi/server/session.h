/* A device that the server has opened for a client. Only the serving thread changes its lists. */
#ifndef ASYNC_BACKEND_MPI_SERVER_SESSION_H
#define ASYNC_BACKEND_MPI_SERVER_SESSION_H

#include "async/backend/mpi/protocol.h"
#include "async/core/device.h"
#include "pool/base/vector.h"

/* A part of a region that the client has not given back. */
struct allocation {
    struct region *region;
    size_t offset, bytes;
};

struct session {
    ferry_device *device;
    int client_rank;
    uint64_t client_handle;
    VECTOR(struct allocation) allocations;
    struct region adopted_memory; /* all other addresses: memory that the client has adopted */
    char *folder;                 /* of its kernels' files */
    uint64_t reported_health;     /* see health_of() */
    LIST_ENTRY(session) link;
};

LIST_HEAD(session_list, session);

/* Both without the lock, and slow. The close also gives back the regions that are left. */
ferry_status session_open(int client_rank, const struct request *request, struct session **session);
void session_close(struct session *session);

/* These need no lock. The first two are false, and change nothing, if the heap is short. The second
 * comes before the range is given back, and lowers the region's `kept`. */
bool session_add_region(struct session *session, struct region *region);
bool session_remove_range(struct session *session, struct region *region, size_t offset,
                          size_t bytes);
struct mem_ref session_mem_ref(struct session *session, uint64_t address, size_t bytes);

/* Tells the client if the device has been lost or regained since. False if the heap is short. */
bool session_report_health(struct session *session);

/* Ends a kernel that nobody waits for any more, if the device allows it. */
void session_interrupt(struct session *session);

#endif
