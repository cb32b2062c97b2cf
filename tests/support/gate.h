/* Gates stop a callback or a kernel until the test lets it go, so that tests order events
 * without guessing at times. A gate opens once, and lives until the test ends. */
#ifndef FERRY_TESTS_GATE_H
#define FERRY_TESTS_GATE_H

#include <ferry.h>
#include <stdbool.h>

/* Polls until something that must happen has happened. If it never does, the test times out. */
#define AWAIT(condition)                                                                           \
    while (!(condition))                                                                           \
    nap()

void nap(void);

struct gate;

/* For callbacks, which stop in gate_pass(). */
struct gate *gate_new(void);

/* Blocks until the gate opens, and returns the status that it was opened with. */
ferry_status gate_pass(void *gate);

/* For a kernel, which stops in gate_enqueue(). CUDA and OpenCL kernels cannot wait for the host, so
 * there the gate is native work, which also runs on the device and blocks its stream. */
struct gate *gate_new_on(ferry_device *on);

/* Enqueues work that stops at the gate: a kernel or a call, as the gate was made. */
ferry_status gate_enqueue(struct gate *gate, ferry_queue *on, ferry_signal *done);

/* Each stops the queue, in a call or in a kernel, and returns once it has stopped. A device may
 * run no other kernel while one is stopped. */
struct gate *hold_queue(ferry_queue *on);
struct gate *hold_device(ferry_device *which, ferry_queue *on, ferry_signal *done);

/* What reports and traces call the work of hold_device(). */
const char *name_of_hold(void);

/* Returns once something has reached the gate. */
void gate_await(struct gate *gate);

void gate_open(struct gate *gate);
void gate_open_with(struct gate *gate, ferry_status status);
bool gate_is_open(struct gate *gate);

/* Opens the gate once the calling thread has gone to sleep. If gate_is_open() after the
 * thread's next call, that call has waited. */
void gate_open_when_blocked(struct gate *gate);

/* Releases whatever a failed test has left stopped. */
void gates_open_all(void);

/* Frees every gate. Call it only when no work can reach a gate any more. */
void gates_release(void);

#endif
