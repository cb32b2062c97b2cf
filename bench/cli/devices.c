/* `ferry devices`: a line for each device, and for a missing one the reason. */
#include "bench/cli/devices.h"

#include "bench/common/command.h"

#include <argp.h>
#include <stdio.h>

static ferry_status print_device(const ferry_device_entry *entry, void *user)
{
    (void)user;
    if (entry->missing)
        printf("%-10s %-8s %s: %s\n", entry->name, "missing", entry->description, entry->missing);
    else
        printf("%-10s %-8s %s\n", entry->name, "ready", entry->description);
    return FERRY_OK;
}

int devices_main(int argc, char **argv)
{
    static const struct argp parser = {
        .doc = "List the devices, a line for each: its name, 'ready' or 'missing', what it is, "
               "and why a missing one cannot be opened.\v"
               "Choose one with --device NAME or $FERRY_DEVICE. The default is 'process'."};
    if (argp_parse(&parser, argc, argv, 0, NULL, NULL) != 0)
        return COMMAND_USAGE;

    int code = command_report(ferry_device_list(print_device, NULL));
    return code == COMMAND_OK ? command_flush() : code;
}
