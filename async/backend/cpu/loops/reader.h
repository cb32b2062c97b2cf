/* What is known while one loop is read: its variables, and the arrays that it has used so far. */
#ifndef ASYNC_BACKEND_CPU_LOOPS_READER_H
#define ASYNC_BACKEND_CPU_LOOPS_READER_H

#include "async/backend/cpu/loops/dependence.h"

#define MAX_VARIABLES 512 /* in scope at once */
#define MAX_ARRAYS 128
#define MAX_CALL_DEPTH 16
#define MAX_STEPS 100000

/* A value's *index bits* say how much of the loop's index it keeps. `i / width` has the upper half
 * of them and `i % width` the lower, and dividing again halves those. A value that has all is taken
 * to differ between any two iterations. */
#define UNIQUE 0xffffffffu

#define ASSIGNMENTS "= += -= *= /= %= &= |= ^= <<= >>= "
#define TYPE_OPERATORS "__attribute__ __typeof__ __typeof typeof _Alignas _Atomic "

/* One that is declared inside the loop, or inside a function that it calls. */
struct variable {
    struct token name;
    size_t scope_end;
    unsigned index_bits;
    bool is_pointer, is_array, is_static, is_real;
    bool may_hold_pointers; /* a struct that was given values */
    bool is_counter;        /* of an inner `for` */
    size_t bound;  /* a counter's: the place of what it stays below, if that is one token; or 0 */
    size_t stride; /* if it was set to a multiple of the index: the place of the factor; or 0 */
};

/* The subscripts of one array, or of one member of its elements. */
struct array {
    struct token name, member;
    uint64_t indexed_terms, other_terms; /* hashes of the first subscript's */
    bool is_stored, is_read, indexes_differ, offsets_differ, leaves_stride;
};

struct reader {
    const struct outline *text;
    struct dependence found;
    size_t steps;

    struct variable variables[MAX_VARIABLES]; /* the first is the index */
    size_t variable_count, first_visible;     /* a function does not see those of its callers */
    struct call {
        size_t function, callers_first_visible;
    } calls[MAX_CALL_DEPTH];
    size_t call_depth;

    struct array arrays[MAX_ARRAYS];
    size_t array_count;
};

static inline bool has(const struct reader *reader, size_t place, const char *list)
{
    return outline_has(reader->text, place, list);
}

static inline bool is_word(const struct reader *reader, size_t place)
{
    return token_is_word(outline_at(reader->text, place));
}

static inline size_t partner(const struct reader *reader, size_t place)
{
    return outline_partner(reader->text, place);
}

static inline size_t find(const struct reader *reader, size_t from, size_t to, const char *list)
{
    return outline_find(reader->text, from, to, list);
}

/* ---- reader.c ---- */

/* The first report stands. */
void reader_report(struct reader *reader, const char *reason, size_t place);
void reader_give_up(struct reader *reader, size_t place);

/* NULL for one that is declared outside the loop, or is static. */
struct variable *reader_variable(struct reader *reader, size_t place);
void reader_declare(struct reader *reader, struct variable variable, size_t place);

/* Reads a declarator, with any type before it. */
struct variable reader_declarator(const struct reader *reader, size_t from, size_t to);

/* Makes the parameters of `function` the only variables, with the arguments of `call`. If it
 * succeeds, reader_return() follows. */
bool reader_enter(struct reader *reader, size_t function, size_t call);
void reader_return(struct reader *reader);
bool reader_is_in(const struct reader *reader, size_t function);

/* ---- index_bits.c ---- */

unsigned index_bits_of_value(struct reader *reader, size_t from, size_t to);

/* Of a pointer, or of the place that a store names. */
unsigned index_bits_of_address(struct reader *reader, size_t from, size_t to);

/* Of either, as `receiver` takes it. */
unsigned index_bits_for(struct reader *reader, const struct variable *receiver, size_t from,
                        size_t to);

/* What is left of `bits` after the operator at `place`. */
unsigned index_bits_after(const struct reader *reader, size_t place, unsigned bits);

/* The name or group that an address starts from, after any `*`, `&` and casts. */
size_t address_base(const struct reader *reader, size_t from, size_t to);

/* ---- subscripts.c ---- */

/* Takes note of the subscripted name at `place`. */
void subscripts_note(struct reader *reader, size_t place);

/* If `[from, to)` is a multiple of the index, the place of the factor. Otherwise 0. */
size_t subscripts_stride(struct reader *reader, size_t from, size_t to);

#endif
