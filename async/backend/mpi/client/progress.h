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

struct client_channel;

/* The postman's whole life, until post_stop(). It drops the lock for most of that. */
void progress_thread_run(void);

/* The lane has been given work, or its queue has failed. */
void progress_mark_active(struct client_channel *channel);

/* A request has been made. */
void progress_send_requests(void);

/* ---- All of the rest without the lock ---- */

/* The pump runs between these two. The second waits for what is under way. */
void progress_enable(void);
void progress_disable(void);

void progress_thread_stop(void);

#endif
