/* What the bytes of a shared object tell. They may be any bytes. No lock is needed. */
#ifndef ASYNC_BACKEND_CPU_OBJECT_H
#define ASYNC_BACKEND_CPU_OBJECT_H

#include "async/compile/disk_cache.h"

/* Adds its code and data to a key, without the notes and debugging information that differ between
 * two builds of the same thing. */
void object_add_to_key(struct blob object, struct cache_key *key);

/* Whether the object may keep state from one call to the next: it has writable static variables,
 * calls a function such as rand(), needs a library of the user's, or has no symbols to tell by. */
bool object_has_statics(struct blob object);

/* C++ makes the variables of inline functions and templates "unique". The loader keeps one of each
 * name for the whole process, and never unloads the file that it is in. */
bool object_has_unique_symbols(struct blob object);

/* Makes those symbols weak, so that this copy of the file uses its own variables. */
void object_weaken_unique_symbols(struct blob object);

#endif
