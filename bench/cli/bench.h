/* `ferry bench` */
#ifndef BENCH_CLI_BENCH_H
#define BENCH_CLI_BENCH_H

/* `argv[0]` names the subcommand. Returns an exit code, or exits with one. */
int bench_main(int argc, char **argv);

#endif
