/* This rank as a client: from the opening of its first remote device until it dismisses the
 * servers. */
#ifndef ASYNC_BACKEND_MPI_CLIENT_CLIENT_H
#define ASYNC_BACKEND_MPI_CLIENT_CLIENT_H

#include "async/backend/mpi/client/rpc.h"

/* Connects to the other ranks if that has not been done, checks that `remote->rank` is a server,
 * and calls remote_device_register(). Called without the engine lock. */
ferry_status client_attach(struct remote_device *remote);

#endif
