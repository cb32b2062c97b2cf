/* Uses NVIDIA's libraries directly, as an application might do beside ferry. They are loaded at run
 * time, so that the tests get the same driver as ferry: a real one, or the mock driver. */
#ifndef FERRY_TESTS_CUDA_NVIDIA_H
#define FERRY_TESTS_CUDA_NVIDIA_H

#include "support/fixture.h"

#include <cuda.h>

#define SPELLED(name) #name
#define CU(function) ((__typeof__(function) *)nvidia_symbol("libcuda.so.1", SPELLED(function)))
#define CU_OK(function, ...) EQUAL(CU(function)(__VA_ARGS__), CUDA_SUCCESS)

void *nvidia_symbol(const char *library, const char *name);

/* Returns an attribute of the fixture device's GPU. */
int gpu_attribute(CUdevice_attribute attribute);

/* Makes that GPU's primary context current, as the runtime API would, or undoes that. */
CUcontext enter_primary_context(void);
void leave_primary_context(void);

/* Saves CUDA C++ as the file `name`, built for that GPU if the name ends in .ptx or .cubin. */
const char *cuda_file(const char *name, const char *source);
ferry_kernel *cuda_kernel(const char *file, const char *source, const char *name);

#endif
