/* A request on the server. The serving thread takes what it is about out of its lists, a job of the
 * crew does it, and the serving thread lists what that made and replies. */
#include "async/backend/mpi/framing.h"
#include "async/backend/mpi/kernel_file.h"
#include "async/backend/mpi/server/server.h"
#include "async/core/scheduler.h"
#include "pool/base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum task_state { WAITING, RUNNING, DONE, LISTED };

struct task {
    struct job job;
    struct server *server;
    int client;
    enum verb verb;
    enum task_state state; /* under the lock */
    TAILQ_ENTRY(task) link;

    struct lent *lent;
    struct region *region;
    struct twin *twin;
    struct guest leaver;
    struct lent_list abandoned;

    struct reply reply;
    struct failure *failure;
    const char *text;
    struct request request; /* its text follows the task */
};

_Static_assert(sizeof(struct task) == offsetof(struct task, request) + sizeof(struct request),
               "a request's text follows it directly");

/* ---- On the crew, without the lock ---- */

static ferry_status open_device(struct task *task)
{
    ferry_status status = lent_open(task->client, &task->request, &task->lent);
    if (status != FERRY_OK)
        return status;
    const struct memory_provider *memory = &task->lent->device->memory;
    struct reply *reply = &task->reply;
    reply->handle = (uintptr_t)task->lent;
    reply->device.features = memory->features;
    reply->device.capacity = memory->capacity;
    reply->device.max_buffer = memory->max_buffer;
    reply->device.max_align = memory->max_align;
    reply->device.page = memory->page;
    reply->device.shrinks = memory->shrinks;
    snprintf(reply->device.name, sizeof reply->device.name, "%s", memory->name);
    return FERRY_OK;
}

static ferry_status alloc_region(struct task *task, struct memory_provider *memory)
{
    struct region *region = task->region = calloc(1, sizeof *region);
    if (!region)
        return fail_heap();
    region->bytes = region->kept = task->request.bytes;
    ferry_status status = memory->alloc(memory, region);
    task->reply.handle = (uintptr_t)task->region;
    task->reply.device_address = region->device_address;
    if (status != FERRY_OK)
        free(task->region);
    return status;
}

static ferry_status load(struct task *task)
{
    ferry_kernel *kernel;
    ferry_status status = kernel_file_load(task->lent->device, &task->lent->folder,
                                           (const char *)(&task->request + 1), &kernel);
    if (status != FERRY_OK)
        return status;
    task->reply.handle = (uintptr_t)kernel;
    task->reply.kernel.signature = kernel->signature;
    task->reply.kernel.has_statics = kernel->has_statics;
    task->text = kernel->name;
    return FERRY_OK;
}

static void close_abandoned(struct guest *guest, struct lent_list *abandoned)
{
    VECTOR_FOREACH(twin, &guest->twins)
        if (*twin)
            twin_destroy(*twin);
    free(guest->twins.items);
    for (struct lent *lent = LIST_FIRST(abandoned), *next; lent; lent = next) {
        next = LIST_NEXT(lent, link);
        lent_close(lent);
    }
}

static ferry_status perform_on_memory(struct task *task)
{
    struct memory_provider *memory = &task->lent->device->memory;
    if (task->verb == ASK_OBTAIN)
        return alloc_region(task, memory);
    struct region *region = task->region;
    if (task->verb == ASK_WARM)
        return memory->warm(memory, region, task->request.offset, task->request.bytes);
    memory->free(memory, region, task->request.offset, task->request.bytes);
    if (region->kept == 0)
        free(region);
    return FERRY_OK;
}

static ferry_status perform(struct task *task)
{
    switch (task->verb) {
    case ASK_OPEN:
        return open_device(task);
    case ASK_RESTART:
        return ferry_device_restart(task->lent->device);
    case ASK_LOAD:
        return load(task);
    case ASK_UNLOAD:
        return ferry_kernel_unload((ferry_kernel *)task->request.kernel);
    case ASK_CLOSE:
        lent_close(task->lent);
        return FERRY_OK;
    case ASK_FORGET:
        if (task->twin)
            twin_destroy(task->twin);
        return FERRY_OK;
    case ASK_DISMISS:
        close_abandoned(&task->leaver, &task->abandoned);
        return FERRY_OK;
    default:
        return perform_on_memory(task);
    }
}

static void run(struct job *job)
{
    struct task *task = CONTAINER_OF(job, struct task, job);
    engine_unlock();
    ferry_status status = perform(task);
    engine_lock();
    task->failure = status == FERRY_OK ? NULL : failure_new(status, ferry_error());
    task->state = DONE;
    event_set(&task->server->doorbell);
}

/* ---- On the serving thread ---- */

static void start(struct task *task)
{
    task->state = RUNNING;
    thread_pool_submit(&task->job);
}

/* The client has gone without waiting for its work. */
static void cut_short(struct guest *guest)
{
    VECTOR_FOREACH(twin, &guest->twins)
        if (*twin && (*twin)->is_busy) {
            queue_cancel((*twin)->queue, "the client has left");
            lent_interrupt((*twin)->lent);
        }
}

bool task_take(struct server *server, int client, const struct frame *request)
{
    struct task *task = calloc(1, offsetof(struct task, request) + request->bytes);
    if (!task)
        return false;
    memcpy((char *)task + offsetof(struct task, request), request->body, request->bytes);
    task->job = (struct job){run, .kind = JOB_BLOCKING};
    task->server = server;
    task->client = client;
    task->verb = request->verb;
    task->lent = (struct lent *)task->request.device;
    task->region = (struct region *)task->request.region;
    task->reply.token = task->request.token;
    task->text = "";

    if (task->verb == ASK_GIVE_BACK &&
        !lent_let_go(task->lent, task->region, task->request.offset, task->request.bytes)) {
        free(task);
        return false;
    }
    struct guest *guest = &server->guests[client];
    if (task->verb == ASK_CLOSE)
        LIST_REMOVE(task->lent, link);
    if (task->verb == ASK_FORGET && request->lane < guest->twins.count) {
        task->twin = guest->twins.items[request->lane];
        guest->twins.items[request->lane] = NULL;
    }
    guest->tasks++;
    TAILQ_INSERT_TAIL(&server->tasks, task, link);
    engine_lock();
    if (task->verb == ASK_DISMISS)
        cut_short(guest);
    else
        start(task);
    engine_unlock();
    return true;
}

/* Moves all that a client has out of the server's reach. */
static void part_with(struct server *server, int client, struct guest *leaver,
                      struct lent_list *abandoned)
{
    *leaver = server->guests[client];
    server->guests[client] = (struct guest){.tasks = leaver->tasks};
    for (struct lent *lent = LIST_FIRST(&server->lents), *next; lent; lent = next) {
        next = LIST_NEXT(lent, link);
        if (lent->client == client) {
            LIST_REMOVE(lent, link);
            LIST_INSERT_HEAD(abandoned, lent, link);
        }
    }
}

bool tasks_advance(struct server *server)
{
    bool news = false;
    struct task *task;
    TAILQ_FOREACH(task, &server->tasks, link) {
        const struct guest *guest = &server->guests[task->client];
        if (task->state == WAITING && guest->tasks == 1 && guest->busy_twins == 0) {
            part_with(server, task->client, &task->leaver, &task->abandoned);
            start(task);
        }
        if (task->state != DONE ||
            (task->verb == ASK_OBTAIN && !task->failure && !lent_hold(task->lent, task->region)))
            continue;
        if (task->verb == ASK_OPEN && !task->failure)
            LIST_INSERT_HEAD(&server->lents, task->lent, link);
        task->state = LISTED;
        news = true;
    }
    return news;
}

static bool reply(struct task *task)
{
    const char *text = task->failure ? task->failure->message : task->text;
    task->reply.status = task->failure ? task->failure->status : FERRY_OK;
    return wire_put(task->client, TELL_REPLY, 0, &task->reply, sizeof task->reply, text,
                    strlen(text) + 1);
}

static void finish(struct server *server, struct task *task)
{
    server->clients -= task->verb == ASK_DISMISS;
    server->guests[task->client].tasks--;
    TAILQ_REMOVE(&server->tasks, task, link);
    failure_release(task->failure);
    free(task);
}

bool tasks_reply(struct server *server)
{
    bool news = false;
    for (struct task *task = TAILQ_FIRST(&server->tasks), *next; task; task = next) {
        next = TAILQ_NEXT(task, link);
        if (task->state == LISTED && reply(task)) {
            finish(server, task);
            news = true;
        }
    }
    return news;
}

static void await_tasks(struct server *server)
{
    for (struct task *task = TAILQ_FIRST(&server->tasks), *next; task; task = next) {
        for (; tasks_advance(server), task->state == RUNNING; server->doorbell.happened = false)
            event_wait(&server->doorbell, NEVER);
        next = TAILQ_NEXT(task, link);
        finish(server, task);
    }
}

void tasks_give_up(struct server *server, int ranks)
{
    engine_lock();
    for (int client = 0; client < ranks; client++)
        cut_short(&server->guests[client]);
    await_tasks(server);
    engine_unlock();
    for (int client = 0; client < ranks; client++) {
        struct guest leaver;
        struct lent_list abandoned = {0};
        part_with(server, client, &leaver, &abandoned);
        close_abandoned(&leaver, &abandoned);
    }
}
