/* Where newer system calls are missing, as under gVisor. A seccomp filter refuses them to this
 * process for good, and to the workers and compilers that it starts. */
#include "support/fixture.h"
#include "support/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A call fails with `error` if the given argument is `least` or more. */
static const struct refusal {
    uint32_t call, error, argument, least;
} refusals[] = {
    {SYS_madvise, EINVAL, 2, MADV_POPULATE_READ},
    {SYS_fcntl, EINVAL, 1, F_SETPIPE_SZ}, /* and the seals */
    {SYS_lseek, EINVAL, 2, SEEK_DATA},
    {SYS_fallocate, EOPNOTSUPP, 1, 1},
    {SYS_clone3, .error = ENOSYS},
    {SYS_close_range, .error = ENOSYS},
    {SYS_getrandom, .error = ENOSYS},
    {SYS_pidfd_open, .error = ENOSYS},
    {SYS_pidfd_send_signal, .error = ENOSYS},
    {SYS_preadv2, .error = ENOSYS},
    {SYS_process_vm_readv, .error = ENOSYS},
    {SYS_process_vm_writev, .error = ENOSYS},
    {SYS_pwritev2, .error = ENOSYS},
    {SYS_sched_getattr, .error = ENOSYS},
    {SYS_sched_setattr, .error = ENOSYS},
    {SYS_statx, .error = ENOSYS},
};

static bool refuse(const struct refusal *refusal)
{
    uint32_t argument = (uint32_t)offsetof(struct seccomp_data, args) + 8 * refusal->argument;
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, refusal->call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, argument),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, refusal->least, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | refusal->error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                   &(struct sock_fprog){COUNT(steps), steps}) == 0;
}

static void set_up(void)
{
    require_this_rank("its server would not have the filter");
    for (size_t i = 0; i < COUNT(refusals); i++)
        if (!refuse(&refusals[i]))
            cr_skip_test("this system has no seccomp filters");
    fixture_set_up();
}

SUITE_WITH(old_kernel, set_up);

Test(old_kernel, pools_warm_grow_and_shrink_and_keep_what_is_written_meanwhile)
{
    const size_t bytes = 16 * MIB;
    const void *noise = scratch_noise(bytes, 1);
    for (uint64_t flags = 0; flags <= FERRY_PINNED; flags += FERRY_PINNED) {
        ferry_pool *pool;
        void *back = scratch_zeros(bytes);
        OK(ferry_pool_create(device, SIZED(ferry_pool_options, .reserve = bytes, .flags = flags),
                             &pool));
        ferry_buffer first = new_buffer(pool, bytes);
        OK(ferry_write(queue, first, 0, noise, bytes, NULL));
        OK(ferry_wait(ferry_pool_warm(pool), FERRY_FOREVER));
        OK(ferry_free(new_buffer(pool, 4 * MIB)));
        OK(ferry_pool_trim(pool, 0));
        new_buffer(pool, 4 * MIB);
        OK(ferry_read(queue, back, first, 0, bytes, NULL));
        OK(ferry_finish(queue));
        SAME_BYTES(back, noise, bytes);
    }
}

static void check_a_run_between_pipes(void)
{
    enum { WORDS = 1000, BYTES = 4 * WORDS };
    const uint32_t *words = scratch_noise(BYTES, 1);
    void *back = scratch_zeros(BYTES);
    int in[2], out[2];
    HOLDS(pipe2(in, O_CLOEXEC) == 0 && pipe2(out, O_CLOEXEC) == 0);
    HOLDS(write(in[1], words, BYTES) == BYTES && close(in[1]) == 0);
    OK(run(triple_pipeline(SIZED(ferry_pipeline_options)), ferry_from_fd(in[0]),
           ferry_to_fd(out[1])));
    EQUAL(read(out[0], back, BYTES), BYTES);
    SAME_BYTES(back, tripled(words, WORDS), BYTES);
}

Test(old_kernel, a_pipeline_runs_between_pipes)
{
    check_a_run_between_pipes();
}

/* A filter cannot make these calls ignore their flags, but it can make any use of them fatal. */
Test(old_kernel, rwf_nowait_is_not_used_unless_the_system_refuses_an_unknown_flag)
{
    HOLDS(refuse(&(struct refusal){SYS_preadv2, .error = EIO}));
    HOLDS(refuse(&(struct refusal){SYS_pwritev2, .error = EIO}));
    check_a_run_between_pipes();
}

Test(old_kernel, adopted_memory_is_written_and_read_and_a_wild_address_is_an_error)
{
    require(FERRY_ISOLATED);
    const size_t bytes = 2 * MIB + 5;
    const void *noise = scratch_noise(bytes, 1);
    void *back = scratch_zeros(bytes);
    ferry_buffer own = new_buffer(ferry_device_pool(device), bytes), adopted, wild;
    OK(ferry_adopt(device, buffer_info(own).device_address, bytes, &adopted));
    OK(ferry_adopt(device, 0x1000, 4, &wild));
    OK(ferry_write(queue, adopted, 0, noise, bytes, NULL));
    OK(ferry_read(queue, back, adopted, 0, bytes, NULL));
    OK(ferry_finish(queue));
    SAME_BYTES(buffer_info(own).host_address, noise, bytes);
    SAME_BYTES(back, noise, bytes);

    OK(ferry_write(queue, wild, 0, noise, 4, NULL));
    GIVES(FERRY_INVALID, ferry_finish(queue));
    OK(ferry_queue_reset(queue));
}

Test(old_kernel, a_worker_is_timed_out_seen_to_crash_and_restarted)
{
    require(FERRY_ISOLATED);
    reopen(SIZED(ferry_device_options, .kernel_timeout = 0.5));
    ferry_buffer kept = new_words(device, 1, 7);
    const char *kernels[] = {"never_return", "give_up"}, *causes[] = {"timeout", "SIGABRT"};
    for (size_t i = 0; i < COUNT(kernels); i++) {
        OK(ferry_launch(queue, libc_kernel(device, kernels[i]), 1, NULL, 0, NULL));
        GIVES(FERRY_DEVICE_LOST, ferry_finish(queue));
        ERROR_SAYS(causes[i]);
        OK(ferry_device_restart(device));
        OK(ferry_queue_reset(queue));
    }
    EQUAL(word_at(kept, 0), 7);
}
