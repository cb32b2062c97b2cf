/* `ferry stream` */
#ifndef BENCH_CLI_STREAM_STREAM_H
#define BENCH_CLI_STREAM_STREAM_H

/* `argv[0]` names the subcommand. Returns an exit code, unless a signal ends the process. */
int stream_main(int argc, char **argv);

#endif
