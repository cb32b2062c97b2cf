/* `peer-mpi` at the smallest size: what it reports and refuses, but never how fast anything is. */
#include "figures.h"
#include "support/shell.h"

#include <unistd.h>

#define LAUNCH "'" BENCH_DIR "/../tests/backends/mpi/launch' "
#define QUICK "peer-mpi --size 1M --rounds 1 --json "

static void set_up(void)
{
    if (access(COMMAND_DIR "/peer-mpi", X_OK) != 0)
        cr_skip_test("peer-mpi is built only where MPI is found, and without a sanitizer");
    shell_enter();
}

TestSuite(peer_mpi, .init = set_up, .fini = scratch_release, .timeout = 120);

Test(peer_mpi, two_ranks_give_all_but_the_scaling)
{
    json_t *document = figures_of(LAUNCH "-np 2 " QUICK);
    check_ratio(document, "transfers", "write_speed", "bare_write", "write");
    check_ratio(document, "transfers", "process_read_speed", "bare_read", "process_read");
    check_ratio(document, "launch", "cost", "ferry", "ping_pong");
    check_ratio(document, "launch", "back_to_back_cost", "back_to_back", "one_way");
    median(document, "idle", "server_core_share");
    CONTAINS(json_string_value(field(document, "scaling", "slow_gain", "not_measured")), "5 ranks");
    json_decref(document);
}

Test(peer_mpi, five_ranks_give_the_scaling)
{
    json_t *document = figures_of(LAUNCH "-np 5 " QUICK "scaling");
    check_ratio(document, "scaling", "slow_gain", "slow_1", "slow_4");
    json_decref(document);
}

Test(peer_mpi, a_wrong_result_ends_the_job)
{
    scratch_text("idle.h", "#include <ferry/kernel.h>\n"
                           "#undef FERRY_FOR\n"
                           "#define FERRY_FOR(i, n) for (uint64_t i = 1; i < (n); i++)\n");
    EXITS("FERRY_CACHE=$PWD/cache FERRY_CFLAGS=\"-include $PWD/idle.h\" " LAUNCH "-np 2 " QUICK
          "launch",
          1, "wrong output");
}
