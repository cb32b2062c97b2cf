/* The library does not disturb the application, which keeps its allocator, signals, descriptors,
 * forks and exit, and gets back every thread and descriptor at the last close. */
#include "support/fixture.h"
#include "support/peer.h"
#include "support/process_stats.h"
#include "support/stream.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

BARE_SUITE(application);

/* Opens the device, and makes the library start each kind of thread that it has. */
static void use_everything(void)
{
    device = open_device(SIZED(ferry_device_options, .reserve = 4 * MIB));
    queue = new_queue(device);
    EQUAL(word_at(new_words(device, MIB, 3), 0), 3);
    gate_open(hold_queue(queue));

    int ends[2];
    EQUAL(pipe(ends), 0);
    const uint32_t *in = scratch_noise(4000, 1);
    struct memory_endpoint out = {.bytes = scratch_zeros(4000), .size = 4000};
    ferry_pipeline *pipeline = triple_pipeline(SIZED(ferry_pipeline_options, .max_latency = 1));
    struct peer *feeder = peer_feed(ends[1], in, 4000, 100, 1);
    OK(run(pipeline, ferry_from_fd(ends[0]), to_memory_endpoint(&out)));
    peer_join(feeder);
    close(ends[0]);
    SAME_BYTES(out.bytes, tripled(in, 1000), 4000);
}

static size_t count_settled_threads(void)
{
    size_t count = count_threads();
    for (int same = 0; same < 100; nap()) {
        size_t now = count_threads();
        same = now == count ? same + 1 : 0;
        count = now;
    }
    return count;
}

Test(application, the_last_close_leaves_no_thread_descriptor_or_child)
{
    /* With its first loop, libuv makes one pipe that it keeps for the life of the process. */
    uv_loop_t loop;
    HOLDS(uv_loop_init(&loop) == 0 && uv_loop_close(&loop) == 0);

    size_t threads = count_threads(), descriptors = count_descriptors();
    use_everything();
    bool has_driver = device_has(FERRY_NATIVE);
    OK(close_device(device));

    /* A driver keeps threads and descriptors of its own from its first use on. */
    if (has_driver) {
        threads = count_settled_threads();
        descriptors = count_descriptors();
    }
    for (int round = 0; round < 2; round++) {
        ferry_device *first = open_device(NULL);
        use_everything();
        HOLDS(count_threads() > threads);
        OK(close_device(first));
        OK(close_device(device));
        EQUAL(count_descriptors(), descriptors);
        EQUAL(waitpid(-1, NULL, WNOHANG), -1);

        /* A thread stays listed for a moment after it has been joined. */
        for (int i = 0; i < 10000 && count_threads() != threads; i++)
            nap();
        EQUAL(count_threads(), threads);
    }
}

Test(application, its_allocator_stays_its_own)
{
    use_everything();
    void *library = dlopen(scratch_built(TEST_LIBRARY), RTLD_NOW | RTLD_NOLOAD);
    HOLDS(library && dlsym(library, "ferry_open"));

    /* A search from the library covers all that it depends on, too. */
    const char *const names[] = {"malloc", "calloc", "realloc", "free", "posix_memalign"};
    for (size_t i = 0; i < COUNT(names); i++) {
        Dl_info home;
        HOLDS(dladdr(dlsym(library, names[i]), &home));
        HOLDS(!strstr(home.dli_fname, "libferry") && !strstr(home.dli_fname, "jemalloc"));
    }
    HOLDS(!dlsym(RTLD_DEFAULT, "mallctl"));
    dlclose(library);
}

Test(application, its_signal_handlers_and_mask_stay_its_own)
{
    struct sigaction before[NSIG] = {0}, after[NSIG] = {0};
    sigset_t mask_before, mask_after;
    for (int i = 1; i < NSIG; i++)
        sigaction(i, NULL, &before[i]);
    pthread_sigmask(SIG_SETMASK, NULL, &mask_before);
    use_everything();
    pthread_sigmask(SIG_SETMASK, NULL, &mask_after);
    for (int i = 1; i < NSIG; i++) {
        sigaction(i, NULL, &after[i]);
        HOLDS(after[i].sa_handler == before[i].sa_handler);
        EQUAL(sigismember(&mask_after, i), sigismember(&mask_before, i));
    }
}

Test(application, its_signals_never_land_on_a_thread_of_the_library)
{
    use_everything();

    /* Any thread that does not block it would take it, and the process would end. */
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &one, NULL);
    EQUAL(kill(getpid(), SIGUSR1), 0);
    int taken = 0;
    EQUAL(sigwait(&one, &taken), 0);
    EQUAL(taken, SIGUSR1);
}

Test(application, a_device_keeps_none_of_its_descriptors_open)
{
    int ends[2];
    EQUAL(pipe2(ends, O_NONBLOCK), 0);
    use_everything();
    close(ends[1]);
    EQUAL(read(ends[0], &(char){0}, 1), 0);
}

/* Runs a program of programs/, which must succeed, and returns what it printed. */
static const char *output_of(char *program)
{
    require_this_rank("a child has no place in the job");
    const char *path = scratch_text("output", "");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, path, O_WRONLY, 0);
    pid_t child;
    EQUAL(posix_spawn(&child, program, &actions, NULL, (char *[]){program, NULL}, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    int status;
    EQUAL(waitpid(child, &status, 0), child);
    EQUAL(status, 0);
    return scratch_read(path, NULL);
}

/* jemalloc takes all of its locks around a fork, which is more than the 64 that ThreadSanitizer's
 * deadlock detector can follow. That is why the tests of forking are programs of their own. */
static const char *output_of_forking(char *program)
{
    setenv("TSAN_OPTIONS", scratch_format("%s:detect_deadlocks=0", getenv("TSAN_OPTIONS")), 1);
    return output_of(program);
}

Test(application, a_forked_child_finds_everything_stale_and_harms_nothing)
{
    CONTAINS(output_of_forking(scratch_built(TEST_PROGRAM_DIR "/fork_later")),
             "the parent has 3\n");
}

Test(application, a_child_forked_before_any_open_has_devices_of_its_own)
{
    CONTAINS(output_of_forking(scratch_built(TEST_PROGRAM_DIR "/fork_first")), "11\n22\n");
}

Test(application, a_daemon_keeps_the_files_that_it_opens_after_closing_all_others)
{
    CONTAINS(output_of_forking(scratch_built(TEST_PROGRAM_DIR "/daemon")), "64 of 64 lines\n");
}

Test(application, it_can_save_its_results_after_any_signal_to_its_group)
{
    CONTAINS(output_of(scratch_built(TEST_PROGRAM_DIR "/handle_signals")), "saved\n");
}

Test(application, a_build_survives_a_signal_to_its_group)
{
    device = open_device(NULL);
    require_libc_kernels();
    require_this_rank("its server has its own environment");
    const char *compiler = getenv("FERRY_CC");
    const char *wrapper =
        scratch_text("signalling-cc",
                     scratch_format("#!/bin/sh\nkill -TERM -${TEST_GROUP:?} && exec %s \"$@\"\n",
                                    compiler ? compiler : "cc"));
    EQUAL(chmod(wrapper, 0700), 0);
    setenv("FERRY_CC", wrapper, 1);
    setenv("FERRY_CACHE", scratch_path("cache"), 1);
    CONTAINS(output_of(scratch_built(TEST_PROGRAM_DIR "/handle_signals")), "saved\n");
}

Test(application, a_background_job_that_reads_its_terminal_stops_and_later_goes_on)
{
    CONTAINS(output_of_forking(scratch_built(TEST_PROGRAM_DIR "/background")), "typed\n");
}

/* rapidsai/rmm#2366 */
Test(application, returning_from_main_with_work_in_flight_exits_and_leaves_no_worker)
{
    /* An orphaned worker comes to this process, which can then wait for its end. */
    EQUAL(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    int64_t worker = strtoll(output_of(scratch_built(TEST_PROGRAM_DIR "/leave_early")), NULL, 10);
    HOLDS(worker > 0);
    waitpid((pid_t)worker, NULL, 0);
    HOLDS(!process_exists(worker));
}
