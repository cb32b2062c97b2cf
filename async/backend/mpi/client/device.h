/* The `mpi` backend, whose devices belong to other ranks that serve them. protocol.h gives the
 * outline. */
#ifndef ASYNC_BACKEND_MPI_CLIENT_DEVICE_H
#define ASYNC_BACKEND_MPI_CLIENT_DEVICE_H

#include "async/core/device.h"

extern const struct backend_ops mpi_device;

#endif
