/* This rank as a client: from its first far device until it dismisses the servers. */
#ifndef ASYNC_BACKEND_MPI_CLIENT_CLIENT_H
#define ASYNC_BACKEND_MPI_CLIENT_CLIENT_H

#include "async/backend/mpi/client/rpc.h"

/* Without the lock. Meets the other ranks if need be, checks that `far->rank` serves, and ends with
 * far_register(). */
ferry_status client_attach(struct remote_device *remote);

#endif
