/* A client's open devices, and the requests that it makes about them. */
#include "async/backend/mpi/client/rpc.h"

#include "async/backend/mpi/client/progress.h"
#include "async/backend/mpi/framing.h"
#include "pool/base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static LIST_HEAD(, far_device) devices;
static TAILQ_HEAD(, call) calls = TAILQ_HEAD_INITIALIZER(calls); /* in the order of asking */

struct failure *far_failure(int rank, ferry_status status, const char *message)
{
    char *text;
    if (asprintf(&text, "on rank %d, %s", rank, message) < 0)
        return failure_new(status, message);
    struct failure *failure = failure_new(status, text);
    free(text);
    return failure;
}

/* ---- Devices ---- */

static void take_health(int rank, const struct health *health)
{
    struct far_device *far;
    LIST_FOREACH(far, &devices, link) {
        if ((uintptr_t)far != health->device)
            continue;
        far->device.pid = health->pid;
        struct failure *loss =
            *health->loss ? far_failure(rank, FERRY_DEVICE_LOST, health->loss) : NULL;
        if (loss)
            device_lose(&far->device, loss);
        else
            device_regain(&far->device);
        failure_release(loss);
    }
}

static bool has_work(const ferry_device *device)
{
    const ferry_queue *queue;
    TAILQ_FOREACH(queue, &device->queues, link)
        if (!queue_is_idle(queue))
            break;
    return queue;
}

/* A loss that costs no work is no news to a program that only closes its device later. */
static void lose_devices(const char *reason)
{
    for (struct far_device *far; (far = LIST_FIRST(&devices));) {
        LIST_REMOVE(far, link);
        far->is_registered = false;
        if (far->device.lost)
            continue;
        struct failure *failure = failure_new(FERRY_DEVICE_LOST, reason);
        failure->reported = !has_work(&far->device);
        device_lose(&far->device, failure);
        failure_release(failure);
    }
}

void far_register(struct far_device *far)
{
    engine_lock();
    LIST_INSERT_HEAD(&devices, far, link);
    far->is_registered = true;
    engine_unlock();
}

void far_unregister(struct far_device *far)
{
    engine_lock();
    if (far->is_registered)
        LIST_REMOVE(far, link);
    engine_unlock();
}

void far_devices_abandon(void)
{
    engine_lock();
    lose_devices("the program has left its MPI job");
    engine_unlock();
}

bool far_devices_are_open(void)
{
    return !LIST_EMPTY(&devices);
}

/* ---- Requests ---- */

static void answer(struct call *call, struct failure *failure)
{
    call->failure = failure_retain(failure);
    TAILQ_REMOVE(&calls, call, link);
    event_set(&call->answered);
}

static void take_reply(int rank, const struct reply *reply)
{
    struct call *call = (struct call *)reply->token;
    const char *text = (const char *)(reply + 1);
    call->reply = *reply;
    struct failure *failure = NULL;
    if (reply->status != FERRY_OK)
        failure = far_failure(rank, reply->status, text);
    else if (call->reply_text && !(*call->reply_text = strdup(text)))
        failure = failure_new(FERRY_NO_MEMORY, OUT_OF_HEAP);
    answer(call, failure);
    failure_release(failure);
}

/* If the heap is short, a kernel's file or a device's name is refused. The rest, which includes
 * every release, is tried again. */
static bool send_call(struct call *call)
{
    call->request.token = (uintptr_t)call;
    bool is_sent = call->is_sent = wire_put(call->rank, call->verb, call->lane, &call->request,
                                            sizeof call->request, call->text, call->text_bytes);
    if (!is_sent && call->text) {
        struct failure *shortage = failure_new(FERRY_NO_MEMORY, OUT_OF_HEAP);
        answer(call, shortage);
        failure_release(shortage);
    }
    return is_sent;
}

bool calls_send(void)
{
    bool all = true;
    for (struct call *call = TAILQ_FIRST(&calls), *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        all &= call->is_sent || send_call(call);
    }
    return all;
}

void calls_take(int rank, const struct frame *frame)
{
    if (frame->verb == TELL_REPLY)
        take_reply(rank, (const struct reply *)frame->body);
    else
        take_health(rank, (const struct health *)frame->body);
}

void calls_fail(const char *reason)
{
    lose_devices(reason);
    struct failure *failure = failure_new(FERRY_DEVICE_LOST, reason);
    while (!TAILQ_EMPTY(&calls))
        answer(TAILQ_FIRST(&calls), failure);
    failure_release(failure);
}

bool calls_are_open(void)
{
    return !TAILQ_EMPTY(&calls);
}

/* Takes the lock. */
static void await_answer(struct call *call)
{
    call->answered = EVENT_INITIALIZER;
    engine_lock();
    if (call->far && !call->far->is_registered) {
        call->failure = failure_retain(call->far->device.lost);
        return;
    }
    TAILQ_INSERT_TAIL(&calls, call, link);
    post_ring();
    thread_pool_will_wait();
    event_wait(&call->answered, NEVER);
}

ferry_status call_ask(struct call *call)
{
    await_answer(call);
    /* The device's own cause, so that its loss counts as reported. */
    struct failure *lost = call->far ? call->far->device.lost : NULL;
    bool is_loss = lost && call->failure && call->failure->status == FERRY_DEVICE_LOST &&
                   call->verb != ASK_RESTART;
    ferry_status status = failure_report(is_loss ? lost : call->failure);
    failure_release(call->failure);
    engine_unlock();
    return status;
}

void call_tell(struct call *call)
{
    await_answer(call);
    failure_release(call->failure);
    engine_unlock();
}
