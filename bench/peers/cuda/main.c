/* `peer-cuda`: ferry against hand-written CUDA on the same GPU. */
#include "bench/harness/suite.h"
#include "bench/peers/cuda/measures.h"

#include <stdlib.h>
#include <string.h>

static const struct measure *const measures[] = {&pinned_stream_measure, &malloc_stream_measure,
                                                 &alloc_measure,         &driver_launch_measure,
                                                 &pinning_measure,       NULL};

static const struct suite suite = {
    .measures = measures,
    .backend = "cuda",
    .targets = "a GPU at 256 MiB",
    .doc = "Compare ferry with hand-written CUDA, in turn and on the same GPU."
           "\vThe device is cuda:0 unless --device names another cuda:N. pinning takes 16 times "
           "--size. A wrong output is a failure; a missed target is not."};

void open_rival(const struct rig *rig)
{
    const char *colon = strchr(rig->name, ':');
    by_hand_open(colon ? (int)strtol(colon + 1, NULL, 10) : 0, STEP_FACTOR, STEP_OFFSET);
}

int main(int argc, char **argv)
{
    return suite_main(&suite, argc, argv);
}
