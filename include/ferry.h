/* ferry: persistent device buffers, asynchronous transfers, streaming pipelines.
 *
 * Rules for every call:
 *  - Any thread may call it, but not while another frees or closes a handle it takes.
 *  - A call that fails changes nothing and leaves its cause in ferry_error(). Closing and
 *    destroying are the exception: they release, unless they return FERRY_BUSY.
 *  - A NULL handle, or NULL for a result, is FERRY_INVALID unless the call says otherwise.
 *  - Options may be NULL, and a zero field means the default, except `struct_size`: the caller
 *    always sets that, in options and in the structs that the library fills:
 *        ferry_pool_options options = {.struct_size = sizeof options};
 *  - A nonzero option that this version does not know is FERRY_UNSUPPORTED, and a field that it
 *    does not know is filled with zeros.
 *  - Times are in seconds. A timeout of 0 or less only tests; NaN is FERRY_INVALID.
 *  - In a forked child, what the parent made is FERRY_STALE. If the parent had opened nothing, the
 *    child may open devices of its own.
 *  - Every callback may call the library. A call that would wait for the callback's own return
 *    gives FERRY_BUSY and does nothing.
 *
 * A call with a `done` parameter enqueues work and returns; `done` may be NULL.
 *  - It returns only its own refusal, and `done` then holds a signal that has failed. How the work
 *    went is told by its signal and by ferry_finish().
 *  - It waits only when the queue or the pool has no room. A pool that has lent out 64 MiB to work
 *    that is still queued counts as having none, for up to a second, before it grows.
 *  - Host memory is touched only when the work's turn comes, so earlier work may fill it. Until the
 *    signal fires it stays valid, and other code neither changes a source nor uses a destination.
 *    Once accepted work has ended, even with a failure, neither it nor the work before it on its
 *    queue touches host memory again.
 */
#ifndef FERRY_H
#define FERRY_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* ---- Versions ----
 *
 * A program built against one version runs with any later one of the same major number. Those may
 * add functions, statuses, features and flags, and may append fields to a struct that begins with
 * `struct_size`. Every other struct keeps its layout. A name that ends in an underscore is not part
 * of the interface. */

/* The major version of this header, which is also the number in the library's soname. */
#define FERRY_VERSION_MAJOR 1

/* The minor version of this header, which grows when the interface does. */
#define FERRY_VERSION_MINOR 1

/* The patch level of this header, which grows with fixes alone. */
#define FERRY_VERSION_PATCH 0

/* The version of this header as one number, such as 10203 for 1.2.3. It works in `#if`. */
#define FERRY_VERSION                                                                              \
    (FERRY_VERSION_MAJOR * 10000 + FERRY_VERSION_MINOR * 100 + FERRY_VERSION_PATCH)

/* The version of the library that is running. It has the form of FERRY_VERSION. */
int ferry_version(void);

/* ---- Errors ---- */

/* The result of a call, or of a piece of work. Treat one that you do not know as a failure. */
typedef enum ferry_status {
    FERRY_OK = 0,         /* success */
    FERRY_PENDING,        /* not finished in the time given; the work goes on */
    FERRY_INVALID,        /* an argument can never be right */
    FERRY_STALE,          /* a freed buffer, or a handle from before fork() */
    FERRY_OUT_OF_RANGE,   /* past the end of a buffer, range or sink */
    FERRY_NO_MEMORY,      /* a pool, the device or the host has no room */
    FERRY_NOT_PRESENT,    /* the host range has no copy on this device */
    FERRY_OVERLAP,        /* the host range lies partly inside a mapping, partly outside */
    FERRY_BUSY,           /* possible later, but not now */
    FERRY_CANCELLED,      /* its queue or its pipeline's run was cancelled */
    FERRY_DEVICE_LOST,    /* crashed, killed, or past its kernel timeout */
    FERRY_UNAVAILABLE,    /* no such device, driver, file or kernel here */
    FERRY_UNSUPPORTED,    /* this device cannot do that */
    FERRY_BUILD_FAILED,   /* ferry_error() holds the compiler's log */
    FERRY_IO,             /* reading or writing failed, or the input ended inside an item */
    FERRY_ALREADY_MAPPED, /* a ferry_unique() range has a copy on this device */

    FERRY_STATUS_MAX = 0x7fffffff /* not a status: it holds the type to 32 bits */
} ferry_status;

/* Why this thread's last failing call failed. After a wait, why the work did. Never NULL, and valid
 * until this thread next calls the library. */
const char *ferry_error(void);

/* The name of a status, such as `"FERRY_IO"`. Never NULL, even for an unknown status, and valid for
 * good. It leaves ferry_error() as it is. */
const char *ferry_status_name(ferry_status status);

/* Marks the calls that enqueue. Work that was refused never runs, so the compiler warns when such a
 * call's result is ignored. */
#define FERRY_MUST_CHECK __attribute__((__warn_unused_result__))

/* ---- Handles ---- */

/* Memory, and something that runs kernels on it. From ferry_open() until ferry_close(), which also
 * releases every other handle that was made on it. */
typedef struct ferry_device ferry_device;

/* Memory that is obtained once and handed out as buffers. From ferry_device_pool(), or from
 * ferry_pool_create() until ferry_pool_destroy(). */
typedef struct ferry_pool ferry_pool;

/* Work for one device, in order. From ferry_queue_create() until ferry_queue_destroy(). */
typedef struct ferry_queue ferry_queue;

/* A function that one device can launch. From ferry_kernel_load() until ferry_kernel_unload(). */
typedef struct ferry_kernel ferry_kernel;

/* The buffers and queues that carry a stream through devices. From ferry_pipeline_create() until
 * ferry_pipeline_destroy(). */
typedef struct ferry_pipeline ferry_pipeline;

/* A range of a device's memory. It is a checked value that is never issued twice: using it after
 * ferry_free() gives FERRY_STALE. Zero is no buffer, and using that is FERRY_INVALID. */
typedef struct ferry_buffer {
    uint64_t id;
} ferry_buffer;

/* The end of one piece of work. A plain value: copy it, wait on it any number of times, never
 * release it. Zero has already succeeded. It may give FERRY_STALE once its device has closed or has
 * had 1,024 newer failures; it never gives a false FERRY_OK. */
typedef struct ferry_signal {
    uint64_t timeline, tick;
} ferry_signal;

/* ---- Devices ---- */

/* What a device can do. A call that needs a missing feature is FERRY_UNSUPPORTED. */
enum ferry_feature {
    FERRY_HOST_VISIBLE = 1 << 0, /* buffers have a host address */
    FERRY_POINTERS = 1 << 1,     /* buffers have a device address, which may be stored */
    FERRY_STATICS = 1 << 2,      /* kernels of one file share its static variables */
    FERRY_ISOLATED = 1 << 3,     /* a kernel can crash or time out; the caller goes on */
    FERRY_NATIVE = 1 << 4        /* it is behind a driver, which ferry_native() gives access to */
};

/* A value for the option `cores`: all that the process may use. Those are the cores of its affinity
 * mask, within its cgroup's quota. The ranks of an MPI job on one machine get equal parts of it. */
#define FERRY_ALL_CORES SIZE_MAX

/* The options of ferry_open(). */
typedef struct ferry_device_options {
    size_t struct_size;
    size_t reserve, limit; /* of the device's own pool: see ferry_pool_options */
    double kernel_timeout; /* a longer kernel loses the device; 0: none; needs FERRY_ISOLATED */

    /* The most threads that share a FERRY_FOR on `host` and `process`. 0 is $FERRY_CORES, or else
     * FERRY_ALL_CORES. */
    size_t cores;
} ferry_device_options;

/* What ferry_device_describe() tells. */
typedef struct ferry_device_info {
    size_t struct_size;
    const char *name;                        /* valid until the device closes */
    uint64_t features;                       /* bits of ferry_feature */
    size_t max_buffer;                       /* the most bytes in one buffer */
    int64_t pid;                             /* of the process that runs its kernels */
    uint64_t bytes_to_device, bytes_to_host; /* moved by finished work; scalars not counted */
    uint64_t launches;                       /* that have finished */
    size_t cores;          /* as given or chosen on `host` and `process`; else 0 */
    const char *copy_path; /* the host's, as for $FERRY_COPY; valid for good */
} ferry_device_info;

/* One device of a listing. It is the library's, and valid until the visitor returns. */
typedef struct ferry_device_entry {
    size_t struct_size;
    const char *name;        /* for ferry_open() */
    const char *description; /* one line */
    const char *missing;     /* why it cannot be opened here; NULL if it can */
} ferry_device_entry;

/* Lists the devices that ferry knows of. It calls `visit` for each, on this thread. A result other
 * than FERRY_OK ends the listing and is returned. */
ferry_status ferry_device_list(ferry_status (*visit)(const ferry_device_entry *entry, void *user),
                               void *user);

/* Opens a device by its name. NULL is $FERRY_DEVICE, or else `process`.
 *  - `process`: a worker process, a new one at each open.
 *  - `host`: a thread of this process.
 *  - `host:check`: the same, but it runs kernels as a GPU may.
 *  - `opencl[:N]`, `cuda[:N]`: a device of that driver.
 *  - `mpi:RANK[/NAME]`: any of those on another rank.
 *
 * A device that is missing is FERRY_UNAVAILABLE, never a silent change to another. The call does
 * not wait for the reserve. Release the device with ferry_close(). */
ferry_status ferry_open(const char *name, const ferry_device_options *options,
                        ferry_device **device);

/* Tells a device's name, features and traffic so far. It waits for no work. */
ferry_status ferry_device_describe(ferry_device *device, ferry_device_info *info);

/* Gives a lost device a new worker. One that is not lost is left as it is. Pools, buffers with
 * their bytes and addresses, mappings, kernels, queues and pipelines are kept. A queue keeps its
 * failure too, until ferry_queue_reset(). Warming that was cut short goes on, with a new signal.
 *
 * What the old worker alone held is gone. Statics start again, and memory that kernels allocated is
 * no more, so the call is FERRY_BUSY while an adopted buffer is held or work names one. Bytes that
 * failed work would have written are unspecified, as are any that the dying kernel wrote.
 *
 * After a failure the device is still lost, and the call may be repeated. Needs FERRY_ISOLATED. */
ferry_status ferry_device_restart(ferry_device *device);

/* Releases a device and all that was made on it. First it destroys the pipelines that use the
 * device, and waits for its queued work and for other devices' work on its buffers. The result is
 * the first failure, other than a cancellation, that no call has reported. */
ferry_status ferry_close(ferry_device *device);

/* ---- Devices of other MPI ranks ----
 *
 * Each rank of `MPI_COMM_WORLD` is a server or a client. They meet once, as in a collective call: a
 * server in ferry_serve(), and a client when it first opens `mpi:RANK` or else when it dismisses.
 *
 * If the program has initialised MPI, that needs `MPI_THREAD_MULTIPLE`, or else the result is
 * FERRY_UNSUPPORTED. ferry keeps to a communicator of its own, and after a dismissal all may meet
 * again. If the program has not, ferry initialises MPI, and finalises it at the dismissal. Outside
 * an MPI job the result is FERRY_UNAVAILABLE. */

/* Lends this rank's devices to the clients. It returns when all of those have dismissed it.
 * FERRY_BUSY on a rank that is a client or serves already. */
ferry_status ferry_serve(void);

/* Tells the servers that this client needs them no more. FERRY_BUSY while it has one of their
 * devices open.
 *
 * One that has opened such a device need not call it: MPI_Finalize() does, and so does exit() if
 * ferry initialised MPI. Work that is queued then fails. Close the devices before MPI_Finalize(),
 * which MPI allows only while no other thread calls it. */
ferry_status ferry_dismiss_servers(void);

/* ---- Pools and buffers ---- */

/* The flags of a pool. */
enum ferry_pool_flag {
    /* The pool is of host memory that its device copies directly, with no staging. Its buffers have
     * a host address and no device address, so a kernel takes them only as host ranges. Work may
     * name one by its handle or by its address, and ferry_free() is as safe either way. An
     * accelerator pins the reserve as one block; an allocation before that is done waits for it. */
    FERRY_PINNED = 1 << 0
};

/* The options of ferry_pool_create(). */
typedef struct ferry_pool_options {
    size_t struct_size;
    size_t reserve;    /* bytes obtained and touched in the background from creation on */
    size_t limit;      /* the pool grows on demand up to this; 0: the device's memory */
    const char *label; /* its name in reports and traces; copied */
    uint64_t flags;    /* bits of ferry_pool_flag */
} ferry_pool_options;

/* What ferry_pool_describe() tells. */
typedef struct ferry_pool_info {
    size_t struct_size;
    size_t reserved;             /* bytes obtained from the device */
    size_t in_use, peak;         /* bytes as asked for, of buffers not yet freed */
    uint64_t buffers;            /* not yet freed */
    uint64_t device_allocations; /* times the pool has asked the device for memory */
    size_t largest_free;         /* the largest block that needs no growth and no wait */
} ferry_pool_info;

/* What ferry_buffer_describe() tells. */
typedef struct ferry_buffer_info {
    size_t struct_size;
    size_t bytes;            /* as asked for */
    uint64_t device_address; /* as a kernel sees it; 0 without FERRY_POINTERS */
    void *host_address;      /* NULL without FERRY_HOST_VISIBLE, unless it is pinned */
} ferry_buffer_info;

/* The device's own pool, which mappings, launches and pipelines draw on. It lives as long as the
 * device. NULL if `device` is. */
ferry_pool *ferry_device_pool(ferry_device *device);

/* Makes another pool on a device. It returns without waiting for the reserve, and the pool can be
 * used at once. Release it with ferry_pool_destroy(), or leave that to ferry_close(). */
ferry_status ferry_pool_create(ferry_device *device, const ferry_pool_options *options,
                               ferry_pool **pool);

/* The signal of a pool's warming. It fires when the reserve is obtained and touched, so that no
 * first-touch cost is left, or with the reason why it could not be. The call does not wait. */
ferry_signal ferry_pool_warm(ferry_pool *pool);

/* Tells how much memory a pool holds, and how much of that is in use. It waits for no work. */
ferry_status ferry_pool_describe(ferry_pool *pool, ferry_pool_info *info);

/* Gives unused memory back to the device, down to `keep` bytes. Small gaps between buffers stay.
 * Nothing else leaves a pool smaller than it was. */
ferry_status ferry_pool_trim(ferry_pool *pool, size_t keep);

/* Releases a pool and its memory. It waits for work on the buffers that were freed, and is
 * FERRY_BUSY while any is not yet freed. The device's own pool is FERRY_INVALID. */
ferry_status ferry_pool_destroy(ferry_pool *pool);

/* Takes a buffer from a pool, and ferry_free() gives it back. `bytes` may be 0. `align` is a power
 * of two, or 0 for the device's own, which is 64 or more; one that the device cannot give is
 * FERRY_UNSUPPORTED.
 *
 * Bytes that nothing has written are zeros, or poison under $FERRY_DEBUG. The allocation does not
 * write them: the first call that uses the buffer does.
 *
 * Rather than grow or refuse, it may wait for buffers that are freed but still in use. It never
 * waits for ones that are still held: when those leave no room, the result is FERRY_NO_MEMORY. */
ferry_status ferry_alloc(ferry_pool *pool, size_t bytes, size_t align, ferry_buffer *buffer);

/* The options of ferry_alloc_with(). */
typedef struct ferry_alloc_options {
    size_t struct_size;
    size_t align;      /* as for ferry_alloc() */
    double timeout;    /* for room of any kind, held or not; 0: it waits as ferry_alloc() does */
    const char *label; /* its name in refusals and under $FERRY_DEBUG; 47 bytes are copied */
} ferry_alloc_options;

/* Takes a buffer from a pool, with a timeout or a label. Like ferry_alloc(), but it also waits up
 * to `timeout` for other threads to free buffers. Those that wait are served in no set order. A
 * negative timeout waits for no buffer, held or freed.
 *
 * FERRY_NO_MEMORY, which names the labels of the buffers that are held: the time ran out, or
 * `bytes` exceeds the limit and waiting cannot help. */
ferry_status ferry_alloc_with(ferry_pool *pool, size_t bytes, const ferry_alloc_options *options,
                              ferry_buffer *buffer);

/* Gives a buffer back to its pool. It never blocks, and is safe while work on any queue still names
 * the buffer: the bytes are reused only after all of that work has ended. Under $FERRY_DEBUG it may
 * wait for the device to poison them. A mapping's or a chunk's buffer is FERRY_INVALID. */
ferry_status ferry_free(ferry_buffer buffer);

/* Makes a buffer of memory that device code allocated itself. That may be from malloc() in a kernel
 * or from cudaMalloc(). ferry_free() then drops the handle and leaves the memory alone. It counts
 * in no pool, and on `process` it has no host address. Needs FERRY_POINTERS. */
ferry_status ferry_adopt(ferry_device *device, uint64_t device_address, size_t bytes,
                         ferry_buffer *buffer);

/* Tells a buffer's size and addresses. They hold until ferry_free(). No work is ordered with what
 * the caller does at `host_address`, so wait for the work on those bytes first. If this is the
 * buffer's first use, it waits until the buffer has been zeroed, and fails if that does. */
ferry_status ferry_buffer_describe(ferry_buffer buffer, ferry_buffer_info *info);

/* Pins the caller's own memory, so that the device copies it directly. That is slow, so do it once.
 * The range must stay valid until ferry_unpin() or until the device closes. One that shares a byte
 * with another that this call pinned is FERRY_OVERLAP, and one of no bytes is FERRY_INVALID. Where
 * pinning gains nothing, the range is only remembered. */
ferry_status ferry_pin(ferry_device *device, void *host, size_t bytes);

/* Undoes ferry_pin(). `host` is the start of a pinned range, or else the result is
 * FERRY_NOT_PRESENT. Work that names the range stays valid; the call may wait for it. */
ferry_status ferry_unpin(ferry_device *device, void *host);

/* ---- Queues and signals ----
 *
 * A queue runs its work in order, and makes progress with no further call. Queues are not ordered
 * unless told to be, and run at once where the device can. When work fails, what follows it on its
 * queue or waits for it elsewhere does not run, and reports the same status and message. */

/* The timeout that never runs out. */
#define FERRY_FOREVER ((double)INFINITY)

/* The options of ferry_queue_create(). */
typedef struct ferry_queue_options {
    size_t struct_size;
    size_t backlog;    /* pieces of work that fit before enqueueing waits; 0: 1,024 or more */
    const char *label; /* its name in reports and traces; copied */
} ferry_queue_options;

/* Makes a queue on a device. Release it with ferry_queue_destroy(), or leave that to ferry_close().
 * On a lost device it starts out failed. */
ferry_status ferry_queue_create(ferry_device *device, const ferry_queue_options *options,
                                ferry_queue **queue);

/* Waits for all enqueued work. The result is the queue's first failure, which the queue keeps until
 * ferry_queue_reset(). */
ferry_status ferry_finish(ferry_queue *queue);

/* Lets a queue that has failed run new work. It waits for all enqueued work, and then forgets the
 * failure. Old signals keep their results. It fails only when the device is lost, or with
 * FERRY_INVALID for a chunk's queue. */
ferry_status ferry_queue_reset(ferry_queue *queue);

/* Releases a queue. First it does as ferry_finish(), whose result it gives. A chunk's queue is
 * FERRY_INVALID, and stays. */
ferry_status ferry_queue_destroy(ferry_queue *queue);

/* Fails a queue with FERRY_CANCELLED. Work that the device has already been given may still run.
 * The call does not block, so wait with ferry_finish() before reusing host memory. */
ferry_status ferry_cancel(ferry_queue *queue);

/* Makes a queue's later work wait for a signal. That may be of any queue or device. The caller does
 * not wait for it. */
FERRY_MUST_CHECK ferry_status ferry_after(ferry_queue *queue, ferry_signal signal);

/* Enqueues work that does nothing. Its signal stands for all that was enqueued before it. */
FERRY_MUST_CHECK ferry_status ferry_mark(ferry_queue *queue, ferry_signal *done);

/* Waits for a signal. The result is the work's own status, or FERRY_PENDING after `timeout`, which
 * may be FERRY_FOREVER. */
ferry_status ferry_wait(ferry_signal signal, double timeout);

/* Waits for the first of several signals. It sets `*which` to that one's index and returns its
 * status; of several that have ended, it takes the lowest. After `timeout` the result is
 * FERRY_PENDING, and `*which` is left alone. A `count` of 0 is FERRY_INVALID. */
ferry_status ferry_wait_any(const ferry_signal *signals, size_t count, double timeout,
                            size_t *which);

/* Has a function called when a signal fires. `callback` runs once, with the work's status and with
 * ferry_error() set. That is on a thread of the library's, where it may block; or, if the work has
 * ended already, on this thread before the return. ferry_close() waits for the callbacks of its
 * signals. */
ferry_status ferry_notify(ferry_signal signal, void (*callback)(ferry_status status, void *user),
                          void *user);

/* Makes a descriptor that poll() can watch for a signal. It becomes readable when the work has
 * ended, and stays so. A read gives the work's ferry_status, then the end of file; ferry_wait()
 * gives the message. It is non-blocking and close-on-exec. The caller closes it, at any time. */
ferry_status ferry_signal_fd(ferry_signal signal, int *fd);

/* ---- Transfers and host calls ----
 *
 * Offsets are in bytes. A range that passes the end of its buffer is FERRY_OUT_OF_RANGE, and one of
 * no bytes is work that does nothing. */

/* Enqueues a copy from host memory to a buffer. The buffer is on the queue's device. */
FERRY_MUST_CHECK ferry_status ferry_write(ferry_queue *queue, ferry_buffer to, size_t to_offset,
                                          const void *from, size_t bytes, ferry_signal *done);

/* Enqueues a copy from a buffer to host memory. The buffer is on the queue's device. */
FERRY_MUST_CHECK ferry_status ferry_read(ferry_queue *queue, void *to, ferry_buffer from,
                                         size_t from_offset, size_t bytes, ferry_signal *done);

/* Enqueues a copy between buffers. They may be on different devices; `queue` is on one of the two.
 * Ranges that overlap are FERRY_INVALID. */
FERRY_MUST_CHECK ferry_status ferry_copy(ferry_queue *queue, ferry_buffer to, size_t to_offset,
                                         ferry_buffer from, size_t from_offset, size_t bytes,
                                         ferry_signal *done);

/* Enqueues the filling of a range with a pattern. The buffer is on the queue's device. The pattern
 * has 1 to 4,096 bytes and is copied before the return. `bytes` is a multiple of its length, or
 * else the result is FERRY_INVALID. */
FERRY_MUST_CHECK ferry_status ferry_fill(ferry_queue *queue, ferry_buffer to, size_t to_offset,
                                         size_t bytes, const void *pattern, size_t pattern_bytes,
                                         ferry_signal *done);

/* Enqueues a call of a host function. It runs in queue order, on a thread of the library's; after a
 * failure it is never called. It may block, which holds up only this queue. Its result is the
 * work's status, and may not be FERRY_PENDING. */
FERRY_MUST_CHECK ferry_status ferry_call(ferry_queue *queue, ferry_status (*function)(void *user),
                                         void *user, ferry_signal *done);

/* ---- Arguments and host ranges ----
 *
 * Making an argument cannot fail, and reads no memory. A mistake is kept in the value, and the call
 * that takes it refuses it.
 *
 * For a host range, the kernel gets the address of the range's start in its device copy. A range
 * inside a mapping uses that mapping. One outside all mappings borrows pool memory for the one
 * launch, shared with any range of that launch that it lies inside. Either way a direction always
 * moves the bytes, even `out` bytes that the kernel left alone. A device copy starts as a new
 * buffer does, so bytes that were neither sent nor written come back as zeros. Two borrowed ranges
 * that come back and overlap only in part are FERRY_OVERLAP. */

/* An argument of a launch, or a range for a mapping. It is a plain value that needs no release,
 * made only by ferry's functions. Each must match its parameter's type. */
typedef struct ferry_arg {
    uint64_t opaque[8];
} ferry_arg;

/* An argument for an `int32_t` parameter. */
ferry_arg ferry_i32(int32_t value);

/* An argument for a `uint32_t` parameter. */
ferry_arg ferry_u32(uint32_t value);

/* An argument for an `int64_t` parameter. */
ferry_arg ferry_i64(int64_t value);

/* An argument for a `uint64_t` parameter. */
ferry_arg ferry_u64(uint64_t value);

/* An argument for a `float` parameter. */
ferry_arg ferry_f32(float value);

/* An argument for a `double` parameter. */
ferry_arg ferry_f64(double value);

/* A pointer into a buffer, `offset` bytes from its start. In a launch the buffer is on the queue's
 * device, and is not of a pinned pool. */
ferry_arg ferry_at(ferry_buffer buffer, size_t offset);

/* A pointer given as a device address, which is not checked. If it lies in a buffer, pass
 * ferry_uses() too. Needs FERRY_POINTERS. */
ferry_arg ferry_address(uint64_t device_address);

/* A pointer to a copy of these bytes. The copy is taken before the launch returns, so this suits
 * parameters that live on the caller's stack. */
ferry_arg ferry_value(const void *host, size_t bytes);

/* Names a buffer that the kernel reaches through a stored address. It passes nothing, but keeps
 * ferry_free() safe. */
ferry_arg ferry_uses(ferry_buffer buffer);

/* A host range that moves to the device. In a launch it does so before the kernel runs. */
ferry_arg ferry_in(const void *host, size_t bytes);

/* A host range that moves to the host. In a launch it does so after the kernel has run. */
ferry_arg ferry_out(void *host, size_t bytes);

/* A host range that moves both ways, as with ferry_in() and ferry_out(). */
ferry_arg ferry_inout(void *host, size_t bytes);

/* A host range of which nothing moves. In a launch it must be inside a mapping. */
ferry_arg ferry_nocopy(const void *host, size_t bytes);

/* Any address inside a mapping. Nothing moves; FERRY_NOT_PRESENT if there is none. */
ferry_arg ferry_present(const void *host);

/* The same range with its device copy aligned. `align` is a power of two. FERRY_INVALID if the
 * range is in a mapping that is not so aligned. */
ferry_arg ferry_aligned(ferry_arg range, size_t align);

/* The same range, of which only a part moves. The kernel gets the same address. A part that passes
 * the range's end is FERRY_OUT_OF_RANGE. */
ferry_arg ferry_section(ferry_arg range, size_t offset, size_t bytes);

#ifdef __cplusplus
extern "C++" {
template <size_t N> const ferry_arg *ferry_args_(const ferry_arg (&args)[N])
{
    return args;
}
template <size_t N> char (&ferry_count_(const ferry_arg (&)[N]))[N];
}
#define FERRY_ARGS(...) ferry_args_({__VA_ARGS__}), sizeof ferry_count_({__VA_ARGS__})
#else
/* An array of arguments and its count, for one call. It takes one argument or more and evaluates
 * each once, in C and in C++:
 *     ferry_launch(queue, scale, n,
 *                  FERRY_ARGS(ferry_inout(x, bytes), ferry_u64(n)), &done);
 */
#define FERRY_ARGS(...)                                                                            \
    (const ferry_arg[]){__VA_ARGS__}, sizeof((const ferry_arg[]){__VA_ARGS__}) / sizeof(ferry_arg)
#endif

/* ---- Loading kernels ----
 *
 * Loading a kernel blocks while its file is built. FERRY_BUILD_FAILED comes with the compiler's
 * log, and FERRY_UNAVAILABLE names the compiler, file or function that is missing. Kernels live
 * until they are unloaded or the device closes.
 *
 * A load gives the code that its file has now. Kernels that were loaded before the file, its
 * headers or its static libraries changed keep their own code and statics. */

/* Loads a kernel from a file. `path`, on the caller's machine, is a .c file written against
 * <ferry/kernel.h>, which builds for every device, or the device's native form: a .so on `host` and
 * `process`, a .cl file on `opencl`, and a .cu, .ptx or .cubin file on `cuda`. `name` may be NULL
 * for a source file with one kernel. */
ferry_status ferry_kernel_load(ferry_device *device, const char *path, const char *name,
                               ferry_kernel **kernel);

/* Loads a kernel from the text of a .c file. It is ferry_kernel_load() for kernels that are
 * embedded in a program or generated. */
ferry_status ferry_kernel_build(ferry_device *device, const char *source, const char *name,
                                ferry_kernel **kernel);

/* The options of ferry_kernel_create(). They are read during the call. */
typedef struct ferry_kernel_options {
    size_t struct_size;
    const char *path, *source;  /* one only: as for ferry_kernel_load() or ferry_kernel_build() */
    const char *name;           /* NULL: the only kernel of a source file */
    const char *const *defines; /* `NAME` or `NAME=VALUE`, as for the compiler's `-D` */
    size_t define_count;        /* the length of `defines` */
    uint64_t instance;          /* each number is a copy of the file with its own statics */
} ferry_kernel_options;

/* Loads a kernel, with macros defined. It is the general form of ferry_kernel_load() and
 * ferry_kernel_build(). The same file with other defines is another file, with its own statics. */
ferry_status ferry_kernel_create(ferry_device *device, const ferry_kernel_options *options,
                                 ferry_kernel **kernel);

/* What ferry_kernel_describe() tells. */
typedef struct ferry_kernel_info {
    size_t struct_size;
    const char *name;     /* valid as long as the kernel is */
    uint64_t has_statics; /* 1 if its file has, or may have, static variables that can change */
} ferry_kernel_info;

/* Tells a kernel's name, and whether it may keep state between launches. It waits for no work. */
ferry_status ferry_kernel_describe(ferry_kernel *kernel, ferry_kernel_info *info);

/* Undoes one load of a kernel. Two loads of the same kernel may return the same handle, and each
 * needs its own unload. The last waits for the kernel's queued launches. A file's code and statics
 * are released with its last kernel, so a later load starts them again.
 *
 * The load is undone whatever the result, unless that is FERRY_BUSY. */
ferry_status ferry_kernel_unload(ferry_kernel *kernel);

/* ---- Launches ---- */

/* Enqueues one run of a kernel. The kernel was loaded on the queue's device. `args` is copied
 * before the return, and FERRY_ARGS() gives it together with `count`.
 *
 * `items` is the parallelism that FERRY_FOR can use. With 1 the kernel is serial; with 0 it does
 * not run. With more, its loops are not ordered among themselves, and code outside them may run
 * many times.
 *
 * Arguments that do not match the parameters of a FERRY_KERNEL are FERRY_INVALID, even with 0
 * items. A kernel that crashes on a device with FERRY_ISOLATED fails the work with
 * FERRY_DEVICE_LOST. */
FERRY_MUST_CHECK ferry_status ferry_launch(ferry_queue *queue, ferry_kernel *kernel, uint64_t items,
                                           const ferry_arg *args, size_t count, ferry_signal *done);

/* The threads of a launch, in three dimensions. A 0 in the second or third place counts as 1; one
 * in the first means that nothing runs. */
typedef struct ferry_grid {
    uint32_t blocks[3];  /* OpenCL's work-groups */
    uint32_t threads[3]; /* of one block */
    size_t shared_bytes; /* of one block; in OpenCL, a last parameter that is a `__local` pointer */
} ferry_grid;

/* Enqueues a kernel that was written for a certain grid. Otherwise it is ferry_launch(). The grid
 * is copied, and one that the device cannot run fails the work with FERRY_INVALID. A CPU device
 * takes the number of threads in the whole grid for `items`. */
FERRY_MUST_CHECK ferry_status ferry_launch_grid(ferry_queue *queue, ferry_kernel *kernel,
                                                const ferry_grid *grid, const ferry_arg *args,
                                                size_t count, ferry_signal *done);

/* ---- Native work ---- */

/* An argument of ferry_native(), in the driver's terms. */
typedef struct ferry_native_memory {
    uint64_t address; /* a `CUdeviceptr` or an SVM pointer; 0 without FERRY_POINTERS */
    void *object;     /* without FERRY_POINTERS, the `cl_mem` that holds it */
    size_t offset;    /* where in `object` it starts */
} ferry_native_memory;

/* What the function of ferry_native() is given. It is the library's, and valid until the function
 * returns. */
typedef struct ferry_native_call {
    size_t struct_size;
    void *stream;  /* the queue's `CUstream` or `cl_command_queue`, the same at every call */
    void *context; /* its `CUcontext`, which is current, or its `cl_context` */
    const ferry_native_memory *memory; /* one for each argument but a ferry_uses() */
    size_t count;                      /* the length of `memory` */
} ferry_native_call;

/* Enqueues another library's work, such as cuFFT's, on ferry's queues and buffers. `enqueue` puts
 * that work on the queue's own stream, in queue order, from a thread of the library's. It should
 * not wait. Earlier work may still be running then, and the signal fires when what it enqueued has
 * ended. `args` names the memory that the work uses, as the pointers of a launch do, and is copied
 * before the return. Needs FERRY_NATIVE. */
FERRY_MUST_CHECK ferry_status
ferry_native(ferry_queue *queue, ferry_status (*enqueue)(const ferry_native_call *call, void *user),
             void *user, const ferry_arg *args, size_t count, ferry_signal *done);

/* ---- Mappings ----
 *
 * A mapping is a device copy of a host range that persists between launches. Each device has its
 * own table of them. The table changes during the call, for all of the ranges or for none, and
 * stays changed even if the work then fails. The bytes move in queue order.
 *
 * A range of no bytes is passed over, and ferry_present() stands for the mapping that holds its
 * address. A range that lies partly inside a mapping is FERRY_OVERLAP. */

/* Gives host ranges a copy on the queue's device. It makes a mapping for each range, from the
 * device's own pool, or counts one more use of the one that contains it. It moves the `in` and
 * `inout` ranges. Each use ends with a ferry_unmap(), or when the device closes. */
FERRY_MUST_CHECK ferry_status ferry_map(ferry_queue *queue, const ferry_arg *ranges, size_t count,
                                        ferry_signal *done);

/* Moves mapped ranges: `in` ones to the device and `out` ones to the host. A range that is not
 * mapped is FERRY_NOT_PRESENT. */
FERRY_MUST_CHECK ferry_status ferry_update(ferry_queue *queue, const ferry_arg *ranges,
                                           size_t count, ferry_signal *done);

/* Undoes ferry_map(). It moves the `out` and `inout` ranges, and counts one use less; the last
 * frees the copy. A range that is not mapped is FERRY_NOT_PRESENT. */
FERRY_MUST_CHECK ferry_status ferry_unmap(ferry_queue *queue, const ferry_arg *ranges, size_t count,
                                          ferry_signal *done);

/* Tells where a host address is on the device. FERRY_NOT_PRESENT if it is in no mapping. The
 * mapping owns the buffer, so freeing it is FERRY_INVALID. `buffer` and `offset` may be NULL. */
ferry_status ferry_lookup(ferry_device *device, const void *host, ferry_buffer *buffer,
                          size_t *offset);

/* The same range under OpenMP's rule. It moves only on the map that makes its mapping, on the unmap
 * that ends it, in an update, or in a launch that borrows for it. Threads may then share a mapping
 * from queues of their own: a later map waits for the first one's bytes, the last unmap for all
 * work on the copy, and a new first map for the bytes that the last unmap brings back. */
ferry_arg ferry_once(ferry_arg range);

/* The same range, which must not be mapped yet. If it is, ferry_map() refuses it with
 * FERRY_ALREADY_MAPPED. */
ferry_arg ferry_unique(ferry_arg range);

/* ---- Data with pointers in it ----
 *
 * A range made by ferry_rows() or ferry_deep() stands for itself and for all that its pointers lead
 * to. Each of those is a range like any other, with the same direction and rule, so it may lie in a
 * larger mapping, or be updated and unmapped alone. In a launch all must be mapped.
 *
 * The pointers, their counts and the description are read during the call that takes the range. A
 * map, and any call that moves the range to the device, sets its pointers there to device
 * addresses. From then on no move of that mapping copies them, either way. Unmap with the pointers
 * and counts that were mapped. A section of the range selects the pointers whose targets move. A
 * NULL pointer stays NULL. Needs FERRY_POINTERS. */

/* What one pointer of ferry_rows() leads to. */
typedef struct ferry_row {
    size_t bytes;                         /* of the whole row */
    size_t align;                         /* as for ferry_aligned() */
    size_t section_offset, section_bytes; /* the part that moves; both 0: all */
} ferry_row;

/* A range of pointers, together with the rows that they lead to. `rows` describes each, or all
 * alike if `count` is 1. */
ferry_arg ferry_rows(ferry_arg table, const ferry_row *rows, size_t count);

/* A member of a struct that points at an array. */
typedef struct ferry_member {
    size_t offset, item_bytes; /* of the pointer and of what it points at: see FERRY_MEMBER() */

    /* Where an integer of the same struct holds the count of items: see FERRY_COUNTED_BY(). */
    size_t count_offset, count_bytes;
    size_t count;                      /* otherwise the count itself; 0: 1 */
    const struct ferry_layout *layout; /* of the items, if they hold pointers too */
    size_t align;                      /* as for ferry_aligned() */
} ferry_member;

/* The pointers of a struct. Layouts may lead back to themselves, and so may the data:
 *     static const ferry_layout node_layout;
 *     static const ferry_member node_members[] = {
 *         {FERRY_MEMBER(node, values), FERRY_COUNTED_BY(node, count)},
 *         {FERRY_MEMBER(node, next), .layout = &node_layout},
 *     };
 *     static const ferry_layout node_layout = {sizeof(node), node_members, 2};
 */
typedef struct ferry_layout {
    size_t bytes;                /* of one struct */
    const ferry_member *members; /* one for each pointer to follow */
    size_t count;                /* the length of `members` */
} ferry_layout;

/* Names a pointer, in the initialiser of a ferry_member. Like FERRY_COUNTED_BY() it expands to
 * designators, which C++ has from C++20 on. */
#define FERRY_MEMBER(type, member)                                                                 \
    .offset = offsetof(type, member), .item_bytes = sizeof *((type *)0)->member

/* Names the integer that counts a pointer's items. It follows FERRY_MEMBER(). */
#define FERRY_COUNTED_BY(type, member)                                                             \
    .count_offset = offsetof(type, member), .count_bytes = sizeof(((type *)0)->member)

/* A range of structs, together with all that their pointers lead to. `structs` holds one or more
 * whole structs of that layout. */
ferry_arg ferry_deep(ferry_arg structs, const ferry_layout *layout);

/* ---- Boxes ---- */

/* Where a box lies in an array. Rows are contiguous; all but `y` and `z` is counted in bytes. */
typedef struct ferry_box_side {
    /* Where the array starts, and so where it must end: ferry_at() in a buffer, ferry_present() in
     * a mapping's device copy, or any host range for the host's own memory. */
    ferry_arg array;
    size_t x, y, z;                  /* the box's first byte, row and plane */
    size_t row_stride, plane_stride; /* 0: packed, as in an array that is no larger than the box */
} ferry_box_side;

/* A strided copy in two or three dimensions. */
typedef struct ferry_box {
    ferry_box_side to, from; /* each with strides of its own */
    size_t row_bytes, rows;  /* the size of one plane */
    size_t planes; /* 0 counts as 1 if neither side has a plane stride, which is a 2-D box */
} ferry_box;

/* Enqueues strided copies, as one piece of work. They are done in turn, and `boxes` is copied
 * before the return. At least one side of each is on the queue's device. A box that passes the end
 * of a row, a plane or the array is FERRY_OUT_OF_RANGE, and one whose two sides share a byte is
 * FERRY_INVALID. A box copies bytes as they are, even the pointers of a mapping. */
FERRY_MUST_CHECK ferry_status ferry_copy_boxes(ferry_queue *queue, const ferry_box *boxes,
                                               size_t count, ferry_signal *done);

/* ---- Sources and sinks ----
 *
 * Making a source or a sink cannot fail: ferry_pipeline_run() checks it. What it names must stay
 * valid until the run's signal fires.
 *
 * A descriptor is a file, pipe or stream socket, blocking or not, used from its current position
 * and left open with its flags as they were. A pipe that cannot hold a chunk is enlarged to 1 MiB
 * for good, if the system allows it; under `max_latency`, only if the sink is fast. One file may be
 * both ends if it is opened twice, the sink does not append and starts no later than the source,
 * and its items are no larger. Any other use of one file or pipe at both ends is FERRY_INVALID.
 *
 * A callback is called in stream order on a thread of the library's, and may block. Any result but
 * FERRY_OK fails the run. */

/* Where a pipeline's run reads. It is a plain value that needs no release. */
typedef struct ferry_source {
    uint64_t opaque[6];
} ferry_source;

/* Where a pipeline's run writes. It is a plain value that needs no release. */
typedef struct ferry_sink {
    uint64_t opaque[6];
} ferry_sink;

/* A source that gives these bytes of host memory. */
ferry_source ferry_from_memory(const void *host, size_t bytes);

/* A source that reads a descriptor to its end. One that is not open for reading is FERRY_INVALID,
 * and a socket of messages is FERRY_UNSUPPORTED. */
ferry_source ferry_from_fd(int fd);

/* A source that calls a function for its bytes. `read` stores up to `capacity` bytes and sets
 * `*bytes`; 0 ends the stream. It need not stop at an item's end. */
ferry_source ferry_from_callback(ferry_status (*read)(void *to, size_t capacity, size_t *bytes,
                                                      void *user),
                                 void *user);

/* A source for stages that generate. It gives `items` items of zeros, or no end of them for
 * `UINT64_MAX`. */
ferry_source ferry_from_nothing(uint64_t items);

/* A sink that fills host memory from its start. Output past `capacity` is FERRY_OUT_OF_RANGE.
 *
 * It may start where a memory source starts, if its items are no larger; output that would then
 * pass the input is FERRY_OUT_OF_RANGE too. Any other overlap is FERRY_INVALID. */
ferry_sink ferry_to_memory(void *host, size_t capacity);

/* A sink that writes to a descriptor. One that is not open for writing is FERRY_INVALID. A closed
 * reader is FERRY_IO, never SIGPIPE. */
ferry_sink ferry_to_fd(int fd);

/* A sink that hands its bytes to a function. `write` takes all of `bytes`, which is never 0, and
 * may use `from` until it returns. */
ferry_sink ferry_to_callback(ferry_status (*write)(const void *from, size_t bytes, void *user),
                             void *user);

/* A sink for stages that reduce. It drops its bytes. */
ferry_sink ferry_to_nothing(void);

/* ---- Pipelines ----
 *
 * A pipeline cuts a stream into chunks and takes each from the source, through a device, to the
 * sink, with the three overlapped. */

/* What a stage is given. It is the library's, and valid until the chunk's work has ended. Bytes of
 * `out` that neither the source nor that work has written are zeros. */
typedef struct ferry_chunk {
    size_t struct_size;
    ferry_queue *queue; /* enqueue this chunk's work here */
    size_t device;      /* index into the pipeline's devices */
    ferry_buffer in;    /* `history` earlier items, then `items` new ones */
    ferry_buffer out;   /* equal to `in` when the pipeline works in place */
    uint64_t first;     /* how many items came before this chunk */
    size_t items;       /* 0 only for `flush` */

    /* How much of `out` the sink gets: preset to the size of `items` items, and read when the work
     * has ended. The stage may set it, or enqueue a ferry_read() into it. More than `out` holds is
     * FERRY_OUT_OF_RANGE. */
    size_t out_bytes;
} ferry_chunk;

/* The options of ferry_pipeline_create(). Only `stage` is needed. */
typedef struct ferry_pipeline_options {
    size_t struct_size;

    /* Enqueues the work for one chunk and returns without waiting for it; any result but FERRY_OK
     * fails the run. Called for one chunk at a time, in order; on each device the work runs in that
     * order too. State that one chunk leaves for the next therefore needs a pipeline of one
     * device. A chunk's work must not wait for the stage of a later one. */
    ferry_status (*stage)(ferry_chunk *chunk, void *user);
    void *user;            /* for `stage` and `flush` */
    size_t item_bytes;     /* chunks hold whole items; 0: 1 */
    size_t out_item_bytes; /* 0: work in place, which needs `history` to be 0 */
    size_t history;        /* earlier items before each chunk's own; may be longer than a chunk */
    size_t chunk_items;    /* the most in one chunk; 0: chosen for the device */
    size_t depth;          /* chunks in flight per device, 2 being double buffering; 0: chosen */

    size_t out_extra_bytes;      /* room in `out` beyond its items, for output that may grow */
    const void *initial_history; /* the items before the stream, copied; NULL: zeros */

    /* If set, called once as a last stage, even for empty input, to emit a trailer. `in` holds the
     * history, then `tail_bytes` of an unfinished item; `out_bytes` is 0. */
    ferry_status (*flush)(ferry_chunk *chunk, size_t tail_bytes, void *user);

    /* For live sources: a chunk that is not full goes on with the whole items it has, once the
     * first has waited this long. A callback cannot be interrupted, so with any bound what it
     * returns goes on at once. Chunks from a pipe or socket are also cut short, so that a slow sink
     * has about this much time queued. 0: only the stream's last chunk may be short. */
    double max_latency;
} ferry_pipeline_options;

/* Makes a pipeline on one or more devices. It takes its buffers from their own pools once, for all
 * of its runs. FERRY_NO_MEMORY if they do not fit: lower `chunk_items` or `depth`. With several
 * devices the chunks are shared among them, and the sink still gets them in order. Release it with
 * ferry_pipeline_destroy(), or by closing one of its devices. */
ferry_status ferry_pipeline_create(ferry_device *const *devices, size_t count,
                                   const ferry_pipeline_options *options,
                                   ferry_pipeline **pipeline);

/* Starts a stream through a pipeline. A second run before the first has ended is FERRY_BUSY. The
 * signal is the first device's. After a failure the sink holds a correct prefix of the output, and
 * the pipeline can run again. Without `flush`, input that ends inside an item is FERRY_IO, after
 * every whole item has been delivered. */
FERRY_MUST_CHECK ferry_status ferry_pipeline_run(ferry_pipeline *pipeline, ferry_source source,
                                                 ferry_sink sink, ferry_signal *done);

/* Ends the run in progress, if any, with FERRY_CANCELLED. It does not block: source and sink are in
 * use until the run's signal fires, which waits for a kernel or callback that has begun. */
ferry_status ferry_pipeline_cancel(ferry_pipeline *pipeline);

/* One of the three parts of a pipeline. */
typedef enum ferry_part {
    FERRY_PART_NONE = 0, /* nothing has run yet */
    FERRY_PART_SOURCE,   /* reading the input */
    FERRY_PART_DEVICE,   /* the stage and its work */
    FERRY_PART_SINK,     /* writing the output */

    FERRY_PART_MAX = 0x7fffffff /* not a part: it holds the type to 32 bits */
} ferry_part;

/* What ferry_pipeline_describe() tells. From `chunks` on, it is of the run in progress, or else of
 * the last. */
typedef struct ferry_pipeline_info {
    size_t struct_size;
    size_t chunk_items, depth;    /* as given or chosen */
    uint64_t chunks;              /* that the sink has taken whole, `flush` not counted */
    uint64_t bytes_in, bytes_out; /* taken from the source; given to the sink */
    double seconds;               /* from its start until now, or until its end */

    /* The time that each part has taken, without its waits for the other two. Waiting for a
     * descriptor counts; of several devices, the busiest does. */
    double source_seconds, device_seconds, sink_seconds;
    ferry_part slowest; /* the part with the longest of those times */

    /* Where to resume once a run has failed: the items of input in those `chunks`, and the bytes of
     * their output. What `bytes_out` counts beyond that is from the next chunk or from `flush`.
     * During a run, all of these may count output that is still being copied into a memory sink. */
    uint64_t items_done, bytes_done;
} ferry_pipeline_info;

/* Tells a pipeline's progress, and which part is the slowest. It may be called at any time, and
 * waits for no work. */
ferry_status ferry_pipeline_describe(ferry_pipeline *pipeline, ferry_pipeline_info *info);

/* Releases a pipeline and its buffers. It cancels a run in progress, even one that waits on an idle
 * pipe, and returns when source and sink are no longer in use. */
ferry_status ferry_pipeline_destroy(ferry_pipeline *pipeline);

/* ---- Environment ----
 *
 * These are all of ferry's variables. An empty one counts as not set.
 *
 * For every device, read when it opens:
 *  - $FERRY_DEVICE: the device for a NULL name. The default is `process`.
 *  - $FERRY_CORES: a number or `all`, for an option `cores` that is 0. The default is `all`.
 *  - $FERRY_COPY: the instructions for the process's bulk copies: `avx512`, `avx2`, `sse2`, `neon`
 *    or `portable`. The default is the first of those that the CPU has.
 *  - $FERRY_REPORT: 1 prints a summary on stderr when each device closes, and 2 also a line for
 *    each piece of work.
 *  - $FERRY_TRACE: the path of a timeline to write, as Chrome trace JSON.
 *  - $FERRY_DEBUG: 1 guards and poisons buffers, and lists those that were never freed. It is read
 *    for each new pool too.
 *
 * For building kernels:
 *  - $FERRY_CC: the compiler on `host` and `process`, which takes GCC's options. The default is
 *    `cc`.
 *  - $FERRY_CFLAGS: more options for it, split at blanks.
 *  - $FERRY_CACHE: the folder of built kernels. The default is `$XDG_CACHE_HOME/ferry`, or else
 *    `$HOME/.cache/ferry`. Temporary files go to `$TMPDIR`.
 *
 * For one driver:
 *  - $FERRY_NVRTC: the path of the NVRTC library on `cuda`. By default the loader seeks it, and
 *    then ferry does, in `$CUDA_HOME`, `$CUDA_PATH`, `/usr/local/cuda`, `/opt/cuda` and `/usr`.
 *  - $FERRY_NVRTC_FLAGS: more options for NVRTC, split at blanks.
 *  - $FERRY_OPENCL_SVM: 0 keeps `opencl` from using shared virtual memory, and so takes away
 *    FERRY_POINTERS. */

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
