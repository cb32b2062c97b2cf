/* The facts about this machine that a reader needs in order to compare two runs. */
#ifndef BENCH_HARNESS_MACHINE_H
#define BENCH_HARNESS_MACHINE_H

#include "bench/harness/rig.h"

/* Sets the rig's `cpu`, `copy_path` and `cores`. The strings last until the process ends. It opens
 * a device, so call it after fresh_start(). */
void machine_describe(struct rig *rig);

#endif
