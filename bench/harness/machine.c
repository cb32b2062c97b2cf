/* Asks libuv for the CPU's name, and a `host` device for the cores and the copy path. */
#include "bench/harness/machine.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <uv.h>

/* On Arm, libuv answers "unknown" before version 1.45, and after it for a core that is newer than
 * its table. The architecture then stands for the model. */
static const char *cpu_name(void)
{
    static char name[65] = "unknown";
    uv_cpu_info_t *cpus;
    int count;
    if (uv_cpu_info(&cpus, &count) == 0) {
        if (count > 0 && cpus[0].model != NULL && cpus[0].model[0] != '\0')
            snprintf(name, sizeof name, "%s", cpus[0].model);
        uv_free_cpu_info(cpus, count);
    }

    struct utsname system;
    if (strcmp(name, "unknown") == 0 && uname(&system) == 0)
        snprintf(name, sizeof name, "%s", system.machine);

    /* Some x86 names are padded with spaces. */
    for (size_t end = strlen(name); end > 0 && name[end - 1] == ' '; end--)
        name[end - 1] = '\0';
    return name;
}

void machine_describe(struct rig *rig)
{
    static char copy_path[16];
    ferry_device *host;
    ferry_device_info info = {.struct_size = sizeof info};
    must(ferry_open("host", NULL, &host));
    must(ferry_device_describe(host, &info));
    snprintf(copy_path, sizeof copy_path, "%s", info.copy_path);
    must(ferry_close(host));

    rig->cpu = cpu_name();
    rig->copy_path = copy_path;
    rig->cores = (int)info.cores;
}
