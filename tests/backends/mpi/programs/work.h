/* What the programs of this folder share. Whatever goes wrong ends the program with a message. */
#ifndef FERRY_TESTS_MPI_PROGRAMS_WORK_H
#define FERRY_TESTS_MPI_PROGRAMS_WORK_H

#include <err.h>
#include <ferry.h>
#include <stdlib.h>

#define INSIST(condition)                                                                          \
    ((condition) ? (void)0                                                                         \
                 : errx(EXIT_FAILURE, "%s:%d: %s does not hold (last error: %s)", __FILE__,        \
                        __LINE__, #condition, ferry_error()))
#define MUST(call) INSIST((call) == FERRY_OK)

ferry_device *open_named(const char *name);
ferry_device_info describe(ferry_device *device);

/* Has the device add `value` to a few words and to many, and checks each of them. */
void check_adds(ferry_device *device, uint32_t value);

/* Launches a kernel that never returns. */
ferry_signal start_endless_kernel(ferry_device *device);

#endif
