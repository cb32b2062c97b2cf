/* A GNU Radio flowgraph as a contender: file source, short to float, fft_filter_fff, float to short
 * and file sink. Each block runs on a thread of its own. */
#include "bench/peers/contenders/serve.h"

extern "C" {
#include "bench/common/command.h"
#include "bench/peers/contenders/fir.h"
}

#include <cstdlib>
#include <gnuradio/blocks/file_sink.h>
#include <gnuradio/blocks/file_source.h>
#include <gnuradio/blocks/float_to_short.h>
#include <gnuradio/blocks/short_to_float.h>
#include <gnuradio/filter/fft_filter_fff.h>
#include <gnuradio/top_block.h>
#include <sched.h>
#include <vector>

static int setting(const char *name, int usual)
{
    const char *text = getenv(name);
    return text != nullptr ? int(strtol(text, nullptr, 10)) : usual;
}

/* Zeros after the last tap leave the output as it is, and make the filter choose a longer FFT. */
static std::vector<float> padded_taps()
{
    double exact[FIR_TAPS];
    fir_design(exact);
    std::vector<float> taps(exact, exact + FIR_TAPS);
    taps.resize(size_t(setting("PADDED_TAPS", FIR_TAPS)));
    return taps;
}

/* The filter is the slowest block, so it gets one core and the others share the rest. */
static void reserve_core(const gr::block_sptr &filter, const std::vector<gr::block_sptr> &blocks)
{
    cpu_set_t allowed;
    std::vector<int> cores;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2)
        return;
    for (size_t core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &allowed))
            cores.push_back(int(core));
    std::vector<int> first(cores.begin(), cores.begin() + 1), rest(cores.begin() + 1, cores.end());
    for (const auto &block : blocks)
        block->set_processor_affinity(block == filter ? first : rest);
}

/* The clock starts after the blocks are made, which is when FFTW plans its transforms. */
static double run_flowgraph(const char *in, const char *out)
{
    auto filter = gr::filter::fft_filter_fff::make(1, padded_taps(), setting("FFT_THREADS", 1));
    auto sink = gr::blocks::file_sink::make(sizeof(int16_t), out);
    std::vector<gr::block_sptr> blocks = {gr::blocks::file_source::make(sizeof(int16_t), in),
                                          gr::blocks::short_to_float::make(), filter,
                                          gr::blocks::float_to_short::make(), sink};
    auto graph = gr::make_top_block("fir");
    int buffer_samples = setting("BUFFER_SAMPLES", 0);
    for (size_t i = 0; i + 1 < blocks.size(); i++) {
        if (buffer_samples > 0)
            blocks[i]->set_min_output_buffer(buffer_samples);
        graph->connect(blocks[i], 0, blocks[i + 1], 0);
    }
    if (setting("RESERVE_CORE", 0) != 0)
        reserve_core(filter, blocks);

    double start = now();
    graph->run();
    sink->close();
    sink->do_update(); /* close() only asks for it; this flushes and closes the file */
    return now() - start;
}

static double fir(const request *request)
{
    try {
        /* The filter takes whole blocks of this many samples, and drops a last partial one. */
        int block = gr::filter::fft_filter_fff::make(1, padded_taps())->output_multiple();
        return fir_time(request, run_flowgraph, size_t(block) - 1);
    } catch (const std::exception &error) {
        exit(command_fail(COMMAND_FAILED, "GNU Radio has failed: %s", error.what()));
    }
}

int main()
{
    static const job jobs[] = {{"fir", fir}, {}};

    /* It keeps FFTW's plans and its own settings in a folder, which need not be the user's home. */
    setenv("HOME", BUILD_DIR, 1);
    return serve(jobs);
}
