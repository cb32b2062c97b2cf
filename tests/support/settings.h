/* What a test may change in its process and not put back: the environment, the present folder,
 * the umask, stdout and stderr, the handling of signals, and the use of huge pages. */
#ifndef FERRY_TESTS_SETTINGS_H
#define FERRY_TESTS_SETTINGS_H

struct settings;

/* Both functions exit the process if they fail. settings_restore() frees `settings`. */
struct settings *settings_save(void);
void settings_restore(struct settings *settings);

#endif
