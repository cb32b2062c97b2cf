/* Sources and sinks that fill up, close, stall or are interrupted: the sink gets the right bytes,
 * or a right prefix of them and the run gives FERRY_IO with the cause. */
#include "api_walk/signal_flood.h"
#include "mounts.h"
#include "stress.h"
#include "support/peer.h"
#include "support/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

enum { ITEMS = 100003, BYTES = 4 * ITEMS };

static uint32_t *in, *expected;
static uint8_t *out;
static uint64_t state;

STRESS_SUITE(descriptors);

static size_t below(size_t bound)
{
    return random_next(&state) % bound;
}

/* The signals that a careless write would raise are fatal here. */
static ferry_pipeline *begin(void)
{
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    state = stress_seed();
    in = scratch_noise(BYTES, state);
    expected = tripled(in, ITEMS);
    out = scratch_zeros(BYTES);
    fixture_set_up();
    return triple_pipeline(SIZED(ferry_pipeline_options, .chunk_items = 5001));
}

/* The file has room for `room` bytes. */
static void overfill(ferry_pipeline *pipeline, int fd, size_t room, const char *cause)
{
    GIVES(FERRY_IO, run(pipeline, ferry_from_memory(in, BYTES), ferry_to_fd(fd)));
    ERROR_SAYS(cause);
    EQUAL(pipeline_info(pipeline).bytes_out, room);
    EQUAL(pread(fd, out, BYTES, 0), room);
    SAME_BYTES(out, expected, room);
}

static void check_next_run(ferry_pipeline *pipeline)
{
    OK(run(pipeline, ferry_from_memory(in, BYTES), ferry_to_memory(out, BYTES)));
    SAME_BYTES(out, expected, BYTES);
}

Test(descriptors, a_full_disk)
{
    const size_t room = 192 * KIB;
    char *disk = scratch_path("disk");
    EQUAL(mkdir(disk, 0700), 0);
    mount_own(disk, room);
    ferry_pipeline *pipeline = begin();
    int fd = open(disk, O_TMPFILE | O_RDWR, 0600);
    uint64_t rounds = stress_length(5, 1000);
    for (uint64_t round = 0; round < rounds; round++) {
        EQUAL(ftruncate(fd, 0), 0);
        EQUAL(lseek(fd, 0, SEEK_SET), 0);
        size_t taken = below(room / (size_t)getpagesize()) * (size_t)getpagesize();
        int other = open(disk, O_TMPFILE | O_RDWR, 0600);
        EQUAL(write(other, in, taken), taken);
        overfill(pipeline, fd, room - taken, "No space left on device");
        close(other);
    }
    check_next_run(pipeline);
    close(fd);
    EQUAL(umount2(disk, MNT_DETACH), 0);
    stress_report("%zu runs left a right prefix", (size_t)rounds);
}

Test(descriptors, the_limit_on_a_files_size)
{
    ferry_pipeline *pipeline = begin();
    struct rlimit before;
    EQUAL(getrlimit(RLIMIT_FSIZE, &before), 0);
    uint64_t rounds = stress_length(10, 1000);
    char *path = scratch_path("sink");
    for (uint64_t round = 0; round < rounds; round++) {
        size_t room = round == 0 ? 0 : below(BYTES);
        int fd = open(path, O_CREAT | O_TRUNC | O_RDWR, 0600);
        EQUAL(setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, before.rlim_max}), 0);
        overfill(pipeline, fd, room, "File too large");
        EQUAL(setrlimit(RLIMIT_FSIZE, &before), 0);
        close(fd);
    }
    check_next_run(pipeline);
    stress_report("%zu runs left a right prefix", (size_t)rounds);
}

enum channel_type { PIPE, SOCKET, TERMINAL, CHANNEL_TYPES };

/* Bytes written to ends[1] come out of ends[0], and few fit in between. */
static void make_channel(enum channel_type kind, int ends[2])
{
    if (kind == PIPE) {
        EQUAL(pipe(ends), 0);
    } else if (kind == SOCKET) {
        EQUAL(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
        EQUAL(setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int)), 0);
    } else {
        struct termios raw;
        ends[0] = posix_openpt(O_RDWR | O_NOCTTY);
        EQUAL(unlockpt(ends[0]), 0);
        ends[1] = open(ptsname(ends[0]), O_RDWR | O_NOCTTY);
        EQUAL(tcgetattr(ends[1], &raw), 0);
        cfmakeraw(&raw);
        EQUAL(tcsetattr(ends[1], TCSANOW, &raw), 0);
    }
}

/* Reads in pieces of any length, and now and then pauses until the run has parked. */
static void sip(int fd, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        size_t piece = 1 + below(below(2) ? 10 : 9000);
        ssize_t count =
            TEMP_FAILURE_RETRY(read(fd, out + done, piece < bytes - done ? piece : bytes - done));
        HOLDS(count > 0);
        done += (size_t)count;
        for (struct timespec rest = {0, below(100) ? 0 : 3000000};
             rest.tv_nsec > 0 && nanosleep(&rest, &rest) != 0;)
            continue;
    }
    SAME_BYTES(out, expected, bytes);
}

static struct peer *feed_undisturbed(int fd)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    struct peer *feeder = peer_feed(fd, in, BYTES, 100 + below(5000), random_next(&state));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return feeder;
}

Test(descriptors, short_reads_and_writes_under_ten_thousand_signals_a_second)
{
    ferry_pipeline *pipeline = begin();
    uint64_t rounds = stress_length(12, 1200);
    HOLDS(signal_flood_start(10000));
    for (uint64_t round = 0; round < rounds; round++) {
        int source[2], sink[2];
        enum channel_type from = round / CHANNEL_TYPES % 2 ? PIPE : SOCKET;
        make_channel(from, source);
        make_channel(round % CHANNEL_TYPES, sink);
        int flags = round / CHANNEL_TYPES / 2 % 2 ? O_NONBLOCK : 0;
        EQUAL(fcntl(source[0], F_SETFL, flags), 0);
        EQUAL(fcntl(sink[1], F_SETFL, flags), 0);

        struct peer *feeder = feed_undisturbed(source[1]);
        ferry_signal done = start_run(pipeline, ferry_from_fd(source[0]), ferry_to_fd(sink[1]));
        sip(sink[0], BYTES);
        OK(ferry_wait(done, FERRY_FOREVER));
        EQUAL(peer_join(feeder), BYTES);
        EQUAL(pipeline_info(pipeline).bytes_out, BYTES);
        close(source[0]), close(sink[0]), close(sink[1]);
        if (from == SOCKET)
            close(source[1]);
    }
    unsigned long signals = signal_flood_stop();
    HOLDS(signals > 0);
    stress_report("%zu runs were right, through %lu signals", (size_t)rounds, signals);
}

Test(descriptors, a_reader_that_closes_at_any_point)
{
    ferry_pipeline *pipeline = begin();
    uint64_t rounds = stress_length(12, 1200);
    for (uint64_t round = 0; round < rounds; round++) {
        int sink[2];
        make_channel(round % CHANNEL_TYPES, sink);
        EQUAL(fcntl(sink[1], F_SETFL, below(2) ? O_NONBLOCK : 0), 0);
        ferry_signal done = start_run(pipeline, ferry_from_memory(in, BYTES), ferry_to_fd(sink[1]));
        size_t taken = below(BYTES / 2);
        sip(sink[0], taken);
        close(sink[0]);
        GIVES(FERRY_IO, ferry_wait(done, FERRY_FOREVER));
        /* A socket that is closed with bytes unread resets the connection. */
        if (round % CHANNEL_TYPES != SOCKET || !strstr(ferry_error(), "Connection reset"))
            ERROR_SAYS(round % CHANNEL_TYPES == TERMINAL ? "Input/output error" : "Broken pipe");
        AT_MOST(taken, pipeline_info(pipeline).bytes_out);
        close(sink[1]);
    }
    check_next_run(pipeline);
    stress_report("%zu runs gave the cause", (size_t)rounds);
}

Test(descriptors, a_source_that_breaks_has_all_before_that_delivered)
{
    ferry_pipeline *pipeline = begin();
    for (uint64_t round = 0; round < stress_length(5, 1000); round++) {
        int source[2];
        size_t bytes = below(60000);
        EQUAL(socketpair(AF_UNIX, SOCK_STREAM, 0, source), 0);
        EQUAL(write(source[0], "unread", 6), 6);
        EQUAL(write(source[1], in, bytes), bytes);
        close(source[1]);
        GIVES(FERRY_IO, run(pipeline, ferry_from_fd(source[0]), ferry_to_memory(out, BYTES)));
        ERROR_SAYS("Connection reset");
        EQUAL(pipeline_info(pipeline).bytes_out, bytes / 4 * 4);
        SAME_BYTES(out, expected, bytes / 4 * 4);
        close(source[0]);
    }
}
