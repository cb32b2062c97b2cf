/* The calling thread's last error, and the checks that every public call begins with. */
#ifndef POOL_BASE_ERROR_H
#define POOL_BASE_ERROR_H

#include "pool/base/base.h"

/* Records the message for ferry_error(). The arguments may include ferry_error() itself, and
 * the format may use %m. */
void error_set(ferry_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* error_set() with `status` as its value, in a form that the static analyser can follow. */
#define fail(status, ...) (error_set(status, __VA_ARGS__), (ferry_status)(status))

/* The same with a string literal, which takes no memory: for polling, and when there is none. */
void error_set_literal(ferry_status status, const char *literal);
#define fail_plainly(status, literal) (error_set_literal(status, literal), (ferry_status)(status))

#define OUT_OF_HEAP "the host is out of memory"
#define fail_heap() fail_plainly(FERRY_NO_MEMORY, OUT_OF_HEAP)

/* Brackets a call of the user's code. If that fails with what a call of the library gave it,
 * the library's message stays; otherwise the message names `who`. */
void error_before_callback(void);
ferry_status error_after_callback(ferry_status result, const char *who);

/* Set in the child of a process that had devices open: their threads and locks are gone. */
extern bool forked_while_open;

static inline ferry_status check_not_forked(void)
{
    if (forked_while_open)
        return fail(FERRY_STALE, "this process was forked from one with a device open, and cannot "
                                 "use ferry; fork before opening, or exec");
    return FERRY_OK;
}

/* Refuses a NULL `pointer`, and everything in such a child. */
static inline ferry_status check_given(const void *pointer, const char *what)
{
    return pointer ? check_not_forked() : fail(FERRY_INVALID, "%s is NULL", what);
}

/* FERRY_INVALID for bytes at NULL, or past the end of the address space. */
ferry_status check_host_range(const void *host, size_t bytes);

/* FERRY_INVALID unless `align` is 0 or a power of two. */
ferry_status check_alignment(size_t align);

#endif
