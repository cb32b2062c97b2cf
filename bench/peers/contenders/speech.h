/* The input of the FIR filter: recorded speech, 16-bit and mono at 48 kHz. */
#ifndef BENCH_PEERS_CONTENDERS_SPEECH_H
#define BENCH_PEERS_CONTENDERS_SPEECH_H

#include <stddef.h>
#include <stdint.h>

struct speech {
    int16_t *samples; /* the caller frees them */
    size_t count;
};

/* All the recordings of alsa-utils, one after the other. The count is 0 if there are none. */
struct speech speech_load(void);

/* Makes a file of `bytes` in TMPDIR that repeats the speech. It has no name, and child processes
 * inherit the descriptor. Returns 0 if there are no recordings. */
int speech_create_input(size_t bytes);

/* A template in TMPDIR for mkstemp() or mkdtemp(). The caller frees it. */
char *speech_temporary_name(void);

#endif
