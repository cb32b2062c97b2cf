/* A FIR filter over speech, from file to file: the command `ferry stream` against GNU Radio. */
#include "bench/peers/contenders/speech.h"
#include "bench/peers/cpu/contest.h"
#include "bench/peers/cpu/measures.h"

#include <stdlib.h>
#include <unistd.h>

enum { FERRY, GNURADIO, CONTENDERS };

/* GNU Radio's log is on stdout by default, where it would be taken for an answer. Below
 * warnings, it has a line for every buffer that is resized. */
/* clang-format off */
#define FLOWGRAPH(label, settings)                                                                 \
    {"GNU Radio, " label, "fir", "GR_CONF_LOG_LOG_FILE=stderr GR_CONF_LOG_LOG_LEVEL=warn " settings}
/* clang-format on */
#define BUFFERS(samples) "BUFFER_SAMPLES=" #samples " "

static void run(const struct rig *rig, struct report *report)
{
    const char *chosen = getenv("PEER_FERRY");
    const char *label = chosen != NULL && *chosen != '\0' ? "ferry stream, from PEER_FERRY"
                                                          : "ferry stream, from this build";
    struct contender all[CONTENDERS] = {
        [FERRY] = {"ferry", "ferry_stream",
                   .setups = SETUPS({label, "fir", "FERRY_DEVICE=process"})},
        [GNURADIO] = {
            "gnuradio", "gnuradio",
            .setups =
                SETUPS(FLOWGRAPH("default buffers", ""), FLOWGRAPH("64 Ki samples", BUFFERS(65536)),
                       FLOWGRAPH("256 Ki samples", BUFFERS(262144)),
                       FLOWGRAPH("1 Mi samples", BUFFERS(1048576)),
                       FLOWGRAPH("256 Ki samples, 2 FFT threads", BUFFERS(262144) "FFT_THREADS=2"),
                       FLOWGRAPH("256 Ki samples, longer FFT", BUFFERS(262144) "PADDED_TAPS=257"),
                       FLOWGRAPH("256 Ki samples, pinned", BUFFERS(262144) "RESERVE_CORE=1"),
                       FLOWGRAPH("1 Mi samples, pinned", BUFFERS(1048576) "RESERVE_CORE=1"))}};
    struct request request = {.bytes = rig->bytes, .memory = speech_create_input(rig->bytes)};
    contest(rig, report, CONTEST_STREAM, request, all, CONTENDERS);
    if (request.memory != 0)
        close(request.memory);

    figure_aim(report_ratio(report, "gain_over_gnuradio", all[GNURADIO].figure, all[FERRY].figure,
                            "GNU Radio / ferry"),
               AT_LEAST, 1.2);
}

const struct measure fir_measure = {"fir", "a 129-tap filter over speech, from file to file", run};
