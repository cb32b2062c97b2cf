/* loader PLUGIN ARGUMENT...
 * A program that does not link ferry. Twice, it loads a plugin that does, runs the plugin's main()
 * on a thread, and unloads the plugin before that thread ends. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

struct visit {
    int argc, status;
    char **argv;
};

static void *visit_plugin(void *argument)
{
    struct visit *visit = argument;
    void *plugin = dlopen(visit->argv[0], RTLD_NOW | RTLD_LOCAL);
    int (*run)(int, char **) = plugin ? (int (*)(int, char **))dlsym(plugin, "main") : NULL;
    if (run)
        visit->status = run(visit->argc, visit->argv);
    else
        fprintf(stderr, "%s\n", dlerror());
    if (plugin)
        dlclose(plugin);
    return NULL;
}

int main(int argc, char **argv)
{
    for (int round = 0; round < 2; round++) {
        struct visit visit = {.argc = argc - 1, .argv = argv + 1, .status = 1};
        pthread_t thread;
        if (pthread_create(&thread, NULL, visit_plugin, &visit) || pthread_join(thread, NULL) ||
            visit.status != 0)
            return 1;
    }
    return 0;
}
