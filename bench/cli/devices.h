/* `ferry devices` */
#ifndef BENCH_CLI_DEVICES_H
#define BENCH_CLI_DEVICES_H

/* `argv[0]` names the subcommand. Returns an exit code. */
int devices_main(int argc, char **argv);

#endif
