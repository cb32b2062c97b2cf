/* Where a CPU device is to run a launch, while a pipeline keeps each chunk on one core. */
#ifndef ASYNC_CORE_PLACEMENT_H
#define ASYNC_CORE_PLACEMENT_H

#define MAX_PLACES 32

/* A hint, which the device reads when it is given a launch. Zeros leave the choice to it. */
struct placement {
    unsigned place;   /* from 1, and the same for all chunks of a slot; 0: on any core */
    int core;         /* that has the chunk in its cache, and that the pipeline lends meanwhile */
    unsigned copying; /* other cores that copy chunks */
};

#endif
