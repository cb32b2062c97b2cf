/* Counts the usable cores, and reads the `cores` option and $FERRY_CORES. */
#include "async/os/cores.h"

#include "async/os/cgroup.h"
#include "pool/base/error.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>
#include <uv.h>

/* Returns the number of MPI ranks on this machine, from the variables that the launchers of Open
 * MPI and MPICH set. Launchers often leave ranks unbound, or bind several to one socket, so the
 * affinity mask alone would let every rank take the same cores. */
static size_t ranks_on_machine(void)
{
    const char *text = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    if (!text)
        text = getenv("MPI_LOCALNRANKS");
    return text ? max_size(strtoul(text, NULL, 10), 1) : 1;
}

size_t cores_usable(void)
{
    size_t cores = min_size(uv_available_parallelism(), MAX_CORES);
    size_t quota = cgroup_cores(""), ranks = ranks_on_machine();
    if (ranks > 1)
        quota = min_size(quota, (size_t)sysconf(_SC_NPROCESSORS_ONLN)) / ranks;
    return max_size(min_size(cores, quota), 1);
}

static ferry_status read_variable(size_t *cores)
{
    static const char blanks[] = " \t\r\n";
    const char *text = getenv("FERRY_CORES");
    if (!text || !*text)
        return FERRY_OK;
    const char *start = text + strspn(text, blanks);
    bool all = strncasecmp(start, "all", 3) == 0;
    const char *end = start + (all ? 3 : strspn(start, "0123456789"));
    *cores = all ? FERRY_ALL_CORES : strtoull(start, NULL, 10);
    if (end[strspn(end, blanks)] != '\0' || (!all && (*cores == 0 || *cores > MAX_CORES)))
        return fail(FERRY_INVALID, "FERRY_CORES is \"%s\"; give a number from 1 to %d, or all",
                    text, MAX_CORES);
    return FERRY_OK;
}

ferry_status cores_read_option(size_t *cores)
{
    if (*cores > MAX_CORES && *cores != FERRY_ALL_CORES)
        return fail(FERRY_INVALID, "cores is %zu; the most is %d", *cores, MAX_CORES);
    return *cores == 0 ? read_variable(cores) : FERRY_OK;
}
