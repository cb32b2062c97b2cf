/* `peer-opencl`: ferry's pipeline against hand-written OpenCL on the same device. */
#include "bench/harness/suite.h"
#include "bench/peers/opencl/by_hand.h"
#include "bench/peers/race.h"

static ferry_status find_queue(const ferry_native_call *call, void *queue)
{
    *(void **)queue = call->stream;
    return FERRY_OK;
}

static void run(const struct rig *rig, struct report *report)
{
    static const struct rival rival = {BY_HAND_QUEUES, BY_HAND_QUEUES, by_hand_prepare,
                                       by_hand_stream};
    void *queue = NULL;
    must(ferry_native(rig->queue, find_queue, &queue, NULL, 0, NULL));
    must(ferry_finish(rig->queue));
    by_hand_open(queue, STEP_FACTOR, STEP_OFFSET);

    struct workload work = workload_create(rig->bytes);
    race(rig, report, &work, &rival, &work, 0.9);
    workload_destroy(&work);
    by_hand_close();
}

static const struct measure pipeline_measure = {
    "pipeline", "a stream from malloc memory, against two OpenCL queues", run};

static const struct measure *const measures[] = {&pipeline_measure, NULL};

static const struct suite suite = {
    .measures = measures,
    .backend = "opencl",
    .targets = "PoCL at 256 MiB",
    .doc = "Compare ferry with hand-written OpenCL, in turn and on the same device."
           "\vThe device is opencl:0 unless --device names another opencl:N. A wrong output is a "
           "failure; a missed target is not."};

int main(int argc, char **argv)
{
    return suite_main(&suite, argc, argv);
}
