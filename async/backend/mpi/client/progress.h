/* A client's traffic with its servers.
 *
 * MPI moves nothing unless it is called, so some thread must *pump*: take in what has come, and
 * send what is ready. A thread that waits for a signal does that itself, and so a launch and its
 * wait involve no other. The rest of the time it is the *postman*, which naps the longer the less
 * happens. Enqueueing only leaves work for the pump, and whatever has gathered by then travels
 * together.
 */
#ifndef ASYNC_BACKEND_MPI_CLIENT_PROGRESS_H
#define ASYNC_BACKEND_MPI_CLIENT_PROGRESS_H

struct lane;

/* The postman's whole life, until post_stop(). It drops the lock for most of that. */
void post_run(void);

/* The lane has been given work, or its queue has failed. */
void post_stir(struct lane *lane);

/* A request has been made. */
void post_ring(void);

/* ---- All of the rest without the lock ---- */

/* The pump runs between these two. The second waits for what is under way. */
void post_open(void);
void post_close(void);

void post_stop(void);

#endif
