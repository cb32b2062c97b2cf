/* The calling thread's last error, and the checks that every public call begins with. */
#ifndef POOL_BASE_ERROR_H
#define POOL_BASE_ERROR_H

#include "pool/base/base.h"

/* Records the message for ferry_error(). The arguments may include ferry_error() itself, and
 * the format may use %m. */
void error_set(ferry_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Calls error_set() and evaluates to `status`. It is a macro so that the static analyser can see
 * the value. */
#define fail(status, ...) (error_set(status, __VA_ARGS__), (ferry_status)(status))

/* Like error_set() and fail(), but for a string literal. These allocate nothing, so they suit calls
 * that are polled, and errors about running out of memory. */
void error_set_literal(ferry_status status, const char *literal);
#define fail_literal(status, literal) (error_set_literal(status, literal), (ferry_status)(status))

#define OUT_OF_HEAP "the host is out of memory"
#define fail_heap() fail_literal(FERRY_NO_MEMORY, OUT_OF_HEAP)

/* Call these before and after running a user's callback. If the callback returns the status of a
 * ferry call that failed inside it, that call's message is kept. Any other failure gets a message
 * that names `who`. Returns `result`, except that FERRY_PENDING becomes FERRY_INVALID. */
void error_before_callback(void);
ferry_status error_after_callback(ferry_status result, const char *who);

/* Set in a child that was forked while devices were open. The child lacks the library's threads,
 * and cannot use its locks. */
extern bool forked_while_open;

static inline ferry_status check_not_forked(void)
{
    if (forked_while_open)
        return fail(FERRY_STALE, "this process was forked from one with a device open, and cannot "
                                 "use ferry; fork before opening, or exec");
    return FERRY_OK;
}

/* Returns FERRY_INVALID if `pointer` is NULL, with `what` as its name in the message. Otherwise
 * returns check_not_forked(). */
static inline ferry_status check_given(const void *pointer, const char *what)
{
    return pointer ? check_not_forked() : fail(FERRY_INVALID, "%s is NULL", what);
}

/* Returns FERRY_INVALID if the range is not empty and starts at NULL, or if it passes the end of
 * the address space. */
ferry_status check_host_range(const void *host, size_t bytes);

/* Returns FERRY_INVALID unless `align` is 0 or a power of two. */
ferry_status check_alignment(size_t align);

#endif
