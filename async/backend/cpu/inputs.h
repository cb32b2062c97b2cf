/* The files that a build depends on, each with its state at the time of the build. A path that did
 * not exist counts too, because a new file there could change the build. No lock is needed. */
#ifndef ASYNC_BACKEND_CPU_INPUTS_H
#define ASYNC_BACKEND_CPU_INPUTS_H

#include "async/os/file.h"
#include "pool/base/vector.h"

/* All zeros is an empty list with no start time. The owner frees `records.items`. */
struct inputs {
    VECTOR(char) records;
    uint64_t start;  /* of the build, in nanoseconds of the real-time clock; or 0 */
    bool incomplete; /* the list cannot prove that the build's result is still valid */
};

/* Starts an empty list, before the build reads anything. A file that changes from now on makes the
 * list incomplete, since the build may have read either version. */
void inputs_begin(struct inputs *inputs);

/* Adds a path, unless the list has it already. Returns whether the path is a regular file. A
 * relative path stays relative, and is later checked from the working directory of that time. */
bool inputs_add(struct inputs *inputs, const char *path);

static inline struct blob inputs_records(const struct inputs *inputs)
{
    return (struct blob){inputs->records.items, inputs->records.count};
}

/* Whether every recorded path still has the same contents, or still does not exist. */
bool inputs_are_unchanged(struct blob records);

#endif
