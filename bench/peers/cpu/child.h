/* A contender's program as a child process, which is stopped between its turns: some runtimes'
 * idle threads spin, and would take a core from whoever runs next. */
#ifndef BENCH_PEERS_CPU_CHILD_H
#define BENCH_PEERS_CPU_CHILD_H

#include "bench/peers/contenders/serve.h"

#include <stdio.h>

struct child {
    const char *program;
    pid_t pid;
    FILE *socket;      /* its stdin and stdout */
    char why_not[200]; /* it has no samples to give; empty if it has */
};

/* `program` is in contenders/, beside this one. `settings` are added to its environment, and are
 * words of the form NAME=VALUE. */
struct child child_start(const char *program, const char *settings);

/* One verified sample, in seconds; infinity if `why_not` is or becomes set. A child that fails ends
 * the command. */
double child_sample(struct child *child, const char *job, const struct request *request);

/* Does nothing if the struct is all zeros. */
void child_end(struct child *child);

#endif
