/* The list of all backends. */
#include "async/backend/cuda/cuda.h"
#include "async/backend/host/host.h"
#include "async/backend/mpi/client/device.h"
#include "async/backend/opencl/opencl.h"
#include "async/backend/process/process.h"

const struct backend_ops *const backends[] = {
    &process_device, &host_device, &opencl_device, &cuda_device, &mpi_device, NULL,
};
