/* Tests reading a kernel's parameter types from preprocessed source text. */
#include "async/compile/signature.h"

#include <criterion/criterion.h>
#include <ferry/kernel.h>
#include <stdlib.h>

#define QUOTE(...) #__VA_ARGS__
#define EXPANDED(...) QUOTE(__VA_ARGS__)
#define KERNEL EXPANDED(FERRY_KERNEL) " "

TestSuite(signature, .timeout = 120);

/* Returns a letter for each parameter of the text's only kernel, which must be called k. Returns
 * "unknown" if the parameter list is not understood. */
static const char *types_of(const char *text)
{
    static char letters[MAX_PARAMETERS + 1];
    struct signature signature;
    char *name;
    cr_assert_eq(signature_find(text, "the text", NULL, &name, &signature), FERRY_OK);
    cr_assert_str_eq(name, "k");
    free(name);
    for (size_t i = 0; i < signature.count; i++)
        letters[i] = "?iiLLfd!p"[signature.types[i]];
    letters[signature.count] = '\0';
    return signature.known ? letters : "unknown";
}

Test(signature, the_usual_spellings_are_known)
{
    cr_assert_str_eq(types_of(KERNEL "void k(const float *restrict a, int b, unsigned long long c,"
                                     "float d, double e, uint64_t f, int g[], size_t h) {}"),
                     "piLfdLpL");
    cr_assert_str_eq(types_of(KERNEL "void k(void) {}"), "");
    cr_assert_str_eq(types_of(KERNEL "void k(void *a) {}"), "p");
}

Test(signature, attributes_line_markers_and_nesting_are_skipped)
{
    cr_assert_str_eq(types_of("\n# 3 \"a(b, c).c\"\n" KERNEL "\n# 4 \"x\"\n"
                              "__attribute__((optimize(\"O2\"))) void\nk(float (*rows)[4],\n"
                              "# 9 \"y, z\"\n int (*f)(int, double), int n) {}"),
                     "ppi");
}

Test(signature, what_is_not_understood_is_unknown)
{
    cr_assert_str_eq(types_of(KERNEL "void k(real a, __int128 b) {}"), "??");
    cr_assert_str_eq(types_of(KERNEL "void k(int a, ...) {}"), "unknown");
    cr_assert_str_eq(types_of(KERNEL "void k(int a"), "unknown");
}

Test(signature, types_that_no_argument_can_have_are_recognized)
{
    cr_assert_str_eq(types_of(KERNEL "void k(struct s a, struct s *b, long double c, "
                                     "float _Complex d, unsigned char e, enum mode f) {}"),
                     "!p!!ii");
}

Test(signature, plain_typedefs_are_followed)
{
    cr_assert_str_eq(types_of("typedef float real; typedef real scalar; typedef real *row;"
                              "typedef struct { int a; } pair; typedef int twice;"
                              "void f(void) { typedef double twice; }" KERNEL
                              "void k(const scalar a, row b, pair c, twice d) {}"),
                     "fp!?");
}

Test(signature, a_prototype_is_not_a_second_kernel)
{
    cr_assert_str_eq(types_of(KERNEL "void k();" KERNEL "void k(float a) {}"), "f");
}
