/* MPI progress on the client.
 *
 * MPI transfers nothing unless it is called, so some thread must run progress_poll(), which
 * receives what has arrived and sends what is ready. A thread that waits for a signal does that
 * itself, so a launch and its wait involve no other thread. The rest of the time the *progress
 * thread* polls, and the longer nothing happens, the longer it sleeps between polls. Enqueueing
 * only leaves work for the next poll, and everything that has gathered by then is sent together.
 */
#ifndef ASYNC_BACKEND_MPI_CLIENT_PROGRESS_H
#define ASYNC_BACKEND_MPI_CLIENT_PROGRESS_H

struct client_channel;

/* The main loop of the progress thread, which returns after progress_thread_stop(). Called with the
 * engine lock, which it releases while it polls or sleeps. */
void progress_thread_run(void);

/* Makes the next polls visit a channel that has new commands, or whose queue has failed. Needs the
 * engine lock. */
void progress_mark_active(struct client_channel *channel);

/* Wakes the progress thread to send a new request. Needs the engine lock. */
void progress_send_requests(void);

/* ---- Called without the engine lock ---- */

/* Polls do nothing except between these two calls. progress_disable() first waits until every
 * channel is idle and every frame has been sent. */
void progress_enable(void);
void progress_disable(void);

void progress_thread_stop(void);

#endif
