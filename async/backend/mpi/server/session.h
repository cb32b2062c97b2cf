/* A device that the server has opened for a client. Only the serving thread changes its lists. */
#ifndef ASYNC_BACKEND_MPI_SERVER_SESSION_H
#define ASYNC_BACKEND_MPI_SERVER_SESSION_H

#include "async/backend/mpi/protocol.h"
#include "async/core/device.h"
#include "pool/base/vector.h"

/* A part of a region that the client has not given back. */
struct holding {
    struct region *region;
    size_t offset, bytes;
};

struct lent {
    ferry_device *device;
    int client;
    uint64_t client_handle;
    VECTOR(struct holding) holdings;
    struct region elsewhere; /* all other addresses: memory that the client has adopted */
    char *folder;            /* of its kernels' files */
    uint64_t told_health;    /* see health_of() */
    LIST_ENTRY(lent) link;
};

LIST_HEAD(lent_list, lent);

/* Both without the lock, and slow. The close also gives back the regions that are left. */
ferry_status lent_open(int client, const struct request *request, struct lent **lent);
void lent_close(struct lent *lent);

/* These need no lock. The first two are false, and change nothing, if the heap is short. The second
 * comes before the range is given back, and lowers the region's `kept`. */
bool lent_hold(struct lent *lent, struct region *region);
bool lent_let_go(struct lent *lent, struct region *region, size_t offset, size_t bytes);
struct mem_ref lent_place(struct lent *lent, uint64_t address, size_t bytes);

/* Tells the client if the device has been lost or regained since. False if the heap is short. */
bool lent_tell_health(struct lent *lent);

/* Ends a kernel that nobody waits for any more, if the device allows it. */
void lent_interrupt(struct lent *lent);

#endif
