/* The `mpi` device: one of another rank's, which serves it. protocol.h gives the outline. */
#ifndef ASYNC_BACKEND_MPI_CLIENT_DEVICE_H
#define ASYNC_BACKEND_MPI_CLIENT_DEVICE_H

#include "async/core/device.h"

extern const struct backend_ops mpi_device;

#endif
