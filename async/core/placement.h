/* Which core a CPU device should run a launch on, so that a pipeline keeps each chunk on one
 * core. */
#ifndef ASYNC_CORE_PLACEMENT_H
#define ASYNC_CORE_PLACEMENT_H

#define MAX_PLACED_SLOTS 32

/* A hint, which the device reads when a launch is submitted. All zeros leave the choice to the
 * device. */
struct placement {
    unsigned slot;    /* the pipeline's slot, counted from 1; 0: run on any core */
    int core;         /* has the chunk in its cache; the pipeline leaves it free for the launch */
    unsigned copying; /* how many other cores are copying chunks */
};

#endif
