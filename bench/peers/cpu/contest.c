/* Tries each contender's setups, then runs the rounds. */
#include "bench/peers/cpu/contest.h"

#include <sys/param.h>

enum { SMALLEST_CHUNK = 128 << 10, CHUNKS = 8, SETUPS_MAX = 8, FULL_PASSES = 3, PASSES_MAX = 11 };

static const double usual_sample_seconds = 0.04;

/* After the full passes, a candidate stays in the trial while it is this close to the best. */
static const double close_enough = 1.25;

/* One way to run a contender. */
struct candidate {
    const struct setup *setup;
    struct child *child;
    struct request request;
    struct figure times;
};

/* Every setup, with every size of buffer where that is open. Starts each setup's child. */
static size_t list_candidates(const struct contender *contender, struct request request,
                              struct child *children, struct candidate *candidates)
{
    size_t count = 0;
    const struct setup *setup = contender->setups;
    struct child *child = children;
    do {
        if (contender->depth > 0)
            request.chunk =
                contender->smallest_chunk > 0 ? contender->smallest_chunk : SMALLEST_CHUNK;
        *child = child_start(contender->program, setup->settings);
        child_sample(child, setup->job, &request); /* it starts up, and touches its memory */

        candidates[count++] = (struct candidate){setup, child, .request = request};
        for (int size = 1; contender->depth > 0 && size < CHUNKS; size++) {
            request.chunk *= 2;
            if (request.chunk * contender->depth <= request.bytes)
                candidates[count++] = (struct candidate){setup, child, .request = request};
        }
    } while (++child < children + SETUPS_MAX && (++setup)->label != NULL);
    return count;
}

/* Candidates take turns and are judged by their medians, as the contenders will be. Returns the
 * fastest. More rounds buy a longer trial. */
static struct candidate *hold_trial(struct candidate *candidates, size_t count, int rounds)
{
    struct candidate *best = candidates, *end = candidates + count;
    for (int pass = 0; count > 1 && pass < MIN(rounds + 2, PASSES_MAX); pass++) {
        double cut = pass < FULL_PASSES ? INFINITY : close_enough * best->times.median;
        for (struct candidate *each = candidates; each < end; each++)
            if (each->times.median <= cut)
                figure_record(&each->times, pass,
                              child_sample(each->child, each->setup->job, &each->request));
        for (struct candidate *each = candidates; each < end; each++)
            if (each->times.median < best->times.median)
                best = each;
    }
    return best;
}

/* Leaves the contender with its fastest candidate's child. */
static void choose_setup(struct contender *contender, struct request request, int rounds)
{
    struct child children[SETUPS_MAX] = {0};
    struct candidate candidates[SETUPS_MAX * CHUNKS];
    size_t count = list_candidates(contender, request, children, candidates);
    const struct candidate *best = hold_trial(candidates, count, rounds);

    contender->setup = best->setup;
    contender->request = best->request;
    contender->child = *best->child;
    for (struct child *each = children; each < children + SETUPS_MAX; each++)
        if (each != best->child)
            child_end(each);
}

static struct figure *add_figure(struct report *report, enum contest_kind kind,
                                 const struct contender *contender)
{
    const char *name = contender->name, *label = contender->setup->label;
    const struct request *request = &contender->request;
    if (kind == CONTEST_REPEATED)
        return report_figure(report, name, UNIT_SECONDS, "%s", label);
    if (contender->depth == 0)
        return report_timing(report, name, request->bytes, "%s", label);
    return report_stream(report, name, request->bytes,
                         (struct shape){request->chunk, contender->depth}, label);
}

void contest(const struct rig *rig, struct report *report, enum contest_kind kind,
             struct request request, struct contender *contenders, size_t count)
{
    struct contender *end = contenders + count;
    request.seconds = usual_sample_seconds * (double)rig->bytes / RIG_USUAL_BYTES;

    for (struct contender *each = contenders; each < end; each++) {
        choose_setup(each, request, rig->rounds);
        each->figure = add_figure(report, kind, each);
    }
    for (int round = WARM_UP; round < rig->rounds; round++)
        for (struct contender *each = contenders; each < end; each++)
            figure_record(each->figure, round,
                          child_sample(&each->child, each->setup->job, &each->request));
    for (struct contender *each = contenders; each < end; each++) {
        if (each->child.why_not[0] != '\0')
            figure_give_up(each->figure, each->child.why_not);
        child_end(&each->child);
    }
}
