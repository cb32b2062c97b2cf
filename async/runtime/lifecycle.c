/* Starting and stopping the library's threads, and what a forked child is left with. */
#include "async/runtime/lifecycle.h"

#include "async/runtime/event_loop.h"
#include "async/runtime/thread_pool.h"
#include "pool/base/error.h"

static pthread_mutex_t lifecycle = PTHREAD_MUTEX_INITIALIZER;
static size_t users;

static void before_fork(void)
{
    pthread_mutex_lock(&lifecycle);
}

static void in_parent(void)
{
    pthread_mutex_unlock(&lifecycle);
}

static void in_child(void)
{
    forked_while_open |= users > 0;
    pthread_mutex_unlock(&lifecycle);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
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
    pthread_mutex_lock(&lifecycle);
    ferry_status status = users == 0 ? start() : FERRY_OK;
    users += status == FERRY_OK;
    pthread_mutex_unlock(&lifecycle);
    return status;
}

void runtime_release(void)
{
    pthread_mutex_lock(&lifecycle);
    if (--users == 0) {
        thread_pool_stop();
        event_loop_stop();
    }
    pthread_mutex_unlock(&lifecycle);
}
