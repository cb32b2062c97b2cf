/* All that ferry asks of MPI. transport.c supplies it from a module of its own, so that the library
 * links no MPI and knows none of its types. One thread calls it at a time.
 *
 * The first failure sticks. Nothing is sent or received after it, and no test succeeds.
 */
#ifndef ASYNC_BACKEND_MPI_TRANSPORT_H
#define ASYNC_BACKEND_MPI_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The module's one symbol. Its number changes with struct transport. */
#define TRANSPORT ferry_transport_1

#define ANY_RANK (-1)

/* An operation that goes on in the background. Zero is none. */
struct transport_op {
    uint64_t request;
    bool is_busy;
    int rank; /* of a receive that has ended: who sent it, and how much */
    size_t bytes;
};

struct world {
    int rank, size;
    bool has_thread_multiple, has_thread_serialized;
    char library[128];
};

enum transport_state { TRANSPORT_UNSTARTED, TRANSPORT_RUNNING, TRANSPORT_FINALISED };

struct transport {
    const char *(*failure)(void); /* or NULL */
    enum transport_state (*get_state)(void);
    void (*initialise)(void);
    void (*finalise)(void); /* on the same thread */
    void (*describe)(struct world *world);

    /* Has MPI_Finalize() call `function` first, while MPI still works. For one function only. */
    void (*at_finalise)(void (*function)(void));

    /* Collective over the world: makes the communicator that all the rest use, gives each rank
     * every rank's number, and frees it. */
    void (*connect)(struct transport_op *op);
    void (*gather)(const int *own, int *all, struct transport_op *op);
    void (*disconnect)(void);

    /* `bytes` is less than 2 GiB, and `tag` less than 32,768. */
    void (*send)(int rank, int tag, const void *from, size_t bytes, struct transport_op *op);
    void (*receive)(int rank, int tag, void *to, size_t bytes, struct transport_op *op);

    /* Whether it has ended. Nothing moves but during such calls. */
    bool (*test)(struct transport_op *op);

    /* For a receive; or, after a failure, for anything, as far as MPI can still be told. */
    void (*cancel)(struct transport_op *op);
};

#endif
