/* Starts and stops the library's threads, and marks a child that is forked while they run. */
#include "async/runtime/lifecycle.h"

#include "async/runtime/event_loop.h"
#include "async/runtime/thread_pool.h"
#include "pool/base/error.h"

/* Protects `users`, and is held across a fork. It is taken before the engine lock. */
static pthread_mutex_t lifecycle_lock = PTHREAD_MUTEX_INITIALIZER;
static size_t users;

static void before_fork(void)
{
    pthread_mutex_lock(&lifecycle_lock);
}

static void after_fork_in_parent(void)
{
    pthread_mutex_unlock(&lifecycle_lock);
}

static void after_fork_in_child(void)
{
    forked_while_open |= users > 0;
    pthread_mutex_unlock(&lifecycle_lock);
}

__attribute__((constructor)) static void register_fork_handlers(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static ferry_status start(void)
{
    ferry_status status = event_loop_start();
    if (status == FERRY_OK && (status = thread_pool_start()) != FERRY_OK)
        event_loop_stop();
    return status;
}

ferry_status runtime_acquire(void)
{
    pthread_mutex_lock(&lifecycle_lock);
    ferry_status status = users == 0 ? start() : FERRY_OK;
    users += status == FERRY_OK;
    pthread_mutex_unlock(&lifecycle_lock);
    return status;
}

void runtime_release(void)
{
    pthread_mutex_lock(&lifecycle_lock);
    if (--users == 0) {
        thread_pool_stop();
        event_loop_stop();
    }
    pthread_mutex_unlock(&lifecycle_lock);
}
