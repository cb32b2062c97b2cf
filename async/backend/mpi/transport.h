/* Everything that ferry needs from MPI. transport.c implements it in a separate module, so that the
 * library links no MPI and knows none of its types. Only one thread at a time may call it.
 *
 * The first failure is permanent. After it nothing is sent or received, and test() returns false.
 */
#ifndef ASYNC_BACKEND_MPI_TRANSPORT_H
#define ASYNC_BACKEND_MPI_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The module's one symbol. Its number changes with struct transport. */
#define TRANSPORT ferry_transport_1

#define ANY_RANK (-1)

/* A non-blocking MPI operation. A zeroed struct means that none is in flight. */
struct transport_op {
    uint64_t request;
    bool is_busy;
    int rank; /* once a receive has ended: who sent the message, and its length */
    size_t bytes;
};

struct world {
    int rank, size;
    bool has_thread_multiple, has_thread_serialized;
    char library[128];
};

enum transport_state { TRANSPORT_UNSTARTED, TRANSPORT_RUNNING, TRANSPORT_FINALISED };

struct transport {
    const char *(*failure)(void); /* the first failure's message, or NULL */
    enum transport_state (*get_state)(void);
    void (*initialise)(void);
    void (*finalise)(void); /* on the thread that called initialise() */
    void (*describe)(struct world *world);

    /* Makes MPI_Finalize() call `function` first, while MPI still works. Only one function can be
     * set. */
    void (*at_finalise)(void (*function)(void));

    /* Collective over all ranks. connect() makes the private communicator that the other functions
     * use, and disconnect() frees it. gather() collects each rank's `*own` into `all`. */
    void (*connect)(struct transport_op *op);
    void (*gather)(const int *own, int *all, struct transport_op *op);
    void (*disconnect)(void);

    /* `bytes` is less than 2 GiB, and `tag` less than 32,768. */
    void (*send)(int rank, int tag, const void *from, size_t bytes, struct transport_op *op);
    void (*receive)(int rank, int tag, void *to, size_t bytes, struct transport_op *op);

    /* Returns whether the operation has ended. MPI makes progress only during these calls. */
    bool (*test)(struct transport_op *op);

    /* Cancels a receive. After a failure it may be called for any operation, and cancels it as far
     * as MPI still can. */
    void (*cancel)(struct transport_op *op);
};

#endif
