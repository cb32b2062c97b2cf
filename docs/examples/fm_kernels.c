/* The kernels of fm_receiver.c. Both filters are symmetric, have `count` taps and compute only each
 * `factor`th output, which is what decimates. */
#include <ferry/kernel.h>

#define TURN 6.28318531f

/* Filters out the neighbouring stations. FM's amplitude carries nothing, so only the phase is
 * kept, measured in turns. `iq` holds pairs of bytes, for which zero is 127.5. */
FERRY_KERNEL void tune(FERRY_GLOBAL const uint8_t *iq, FERRY_GLOBAL float *phase, uint64_t n,
                       FERRY_GLOBAL const float *taps, uint64_t count, uint64_t factor)
{
    FERRY_FOR(i, n) {
        FERRY_GLOBAL const uint8_t *window = iq + 2 * factor * i;
        float real = 0, imaginary = 0;
        for (uint64_t k = 0; k < count; k++) {
            real += taps[k] * ((float)window[2 * k] - 127.5f);
            imaginary += taps[k] * ((float)window[2 * k + 1] - 127.5f);
        }
        phase[i] = atan2f(imaginary, real) / TURN;
    }
}

/* The sound is the step from each phase to the next, the short way round. The filter takes the
 * stereo pilot and all above it away. */
FERRY_KERNEL void demodulate(FERRY_GLOBAL const float *phase, FERRY_GLOBAL float *sound, uint64_t n,
                             FERRY_GLOBAL const float *taps, uint64_t count, uint64_t factor)
{
    FERRY_FOR(i, n) {
        FERRY_GLOBAL const float *window = phase + factor * i;
        float sum = 0;
        for (uint64_t k = 0; k < count; k++) {
            float step = window[k + 1] - window[k];
            sum += taps[k] * (step - rintf(step));
        }
        sound[i] = sum;
    }
}

/* Undoes the station's boost of the treble. Each output needs the one before it, so launch this
 * with one item. `state` carries the last output to the next chunk. */
FERRY_KERNEL void deemphasise(FERRY_GLOBAL const float *sound, FERRY_GLOBAL int16_t *out,
                              uint64_t n, FERRY_GLOBAL float *state, float decay)
{
    float level = *state;
    for (uint64_t i = 0; i < n; i++) {
        level = decay * level + (1 - decay) * sound[i];

        /* Half a turn is full scale, so the 75 kHz that a station may swing is 62% of it. */
        out[i] = (int16_t)rintf(fminf(fmaxf(level * 65536, -32768), 32767));
    }
    *state = level;
}
