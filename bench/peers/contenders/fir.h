/* The job of docs/examples/fir.c: a low-pass filter over recorded speech, from file to file. */
#ifndef BENCH_PEERS_CONTENDERS_FIR_H
#define BENCH_PEERS_CONTENDERS_FIR_H

#include "bench/peers/contenders/serve.h"

enum { FIR_TAPS = 129 };

/* Those of scipy.signal.firwin(129, 3400, fs=48000), whose window is Hamming's. */
void fir_design(double taps[FIR_TAPS]);

/* Runs `filter`, which reads the file `in`, creates the file `out` and returns the seconds that it
 * took. Verifies the output, of which up to `may_drop` samples may be missing from the end, and
 * returns those seconds. */
double fir_time(const struct request *request, double (*filter)(const char *in, const char *out),
                size_t may_drop);

#endif
