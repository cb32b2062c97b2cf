/* `ferry serve` */
#ifndef BENCH_CLI_SERVE_H
#define BENCH_CLI_SERVE_H

/* `argv[0]` names the subcommand. Returns an exit code. */
int serve_main(int argc, char **argv);

/* The servers of this rank's job wait for it even if it opens none of their devices. This lets them
 * go when the command succeeds. When it fails, the launcher ends the job. */
void serve_dismiss_at_exit(void);

#endif
