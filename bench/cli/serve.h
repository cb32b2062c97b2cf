/* `ferry serve` */
#ifndef BENCH_CLI_SERVE_H
#define BENCH_CLI_SERVE_H

/* `argv[0]` names the subcommand. Returns an exit code. */
int serve_main(int argc, char **argv);

/* The servers of an MPI job wait for this rank even if it opens none of their devices. This
 * function makes a successful exit dismiss them. After a failure, the launcher ends the job. */
void serve_dismiss_at_exit(void);

#endif
