/* Tests the parsing of mangled names and of PTX, with no driver. */
#include "async/backend/cuda/demangle.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

TestSuite(symbols, .timeout = 120);

/* Returns a letter for each parameter's type, or a digit if only its size is known. */
static const char *spell(const type_set *types, size_t count)
{
    static const struct {
        type_set types;
        char letter;
    } letters[] = {
        {INTEGERS_32, 'i'},
        {INTEGERS_64, 'l'},
        {TYPE_BIT(TYPE_F32), 'f'},
        {TYPE_BIT(TYPE_F64), 'd'},
        {TYPE_BIT(TYPE_POINTER), 'p'},
        {TYPE_BIT(TYPE_UNPASSABLE), 's'},
        {INTEGERS_64 | TYPE_BIT(TYPE_POINTER), 'w'},
        {INTEGERS_32 | TYPE_BIT(TYPE_F32), '4'},
        {INTEGERS_64 | TYPE_BIT(TYPE_POINTER) | TYPE_BIT(TYPE_F64), '8'},
    };
    static char text[MAX_PARAMETERS + 1];
    memset(text, '?', count);
    text[count] = '\0';
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < COUNT_OF(letters); j++)
            if (types[i] == letters[j].types)
                text[i] = letters[j].letter;
    return text;
}

Test(symbols, a_mangled_name_gives_the_function_and_as_many_types_as_are_plain)
{
    static const char *const cases[][3] = {
        {"_Z1kPfPKfS_mlfdijcsb1S1E1FPS2_", "k", "pppllfdiiiii???p"},
        {"_Z1kPKfS0_1SS1_", "k", "pp??"},
        {"_Z1k1SS_PS_S0_", "k", "??pp"},
        {"_ZN2ns1qEPiS0_y", "ns::q", "ppl"},
        {"_ZN1a1b1kENS0_1SEPS1_S1_S2_", "a::b::k", "?p?p"},
        {"_Z1kPrPVKiS2_", "k", "pp"},
        {"_ZL2stPi", "st", "p"},
        {"_Z1tIfEvPT_S0_", "t", "?"},
        {"_ZN2ns1tIfEEvPT_", "ns::t", ""},
        {"_Z1kPA3_fm", "k", "p"},
        {"plain", "plain", ""},
        {"_Z99k", "_Z99k", ""},
        {"_Z1kS9_i", "k", "?"},
        {"_Z1kP", "k", "p"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        type_set types[MAX_PARAMETERS];
        char *name = demangle_name(cases[i][0]);
        cr_expect_str_eq(name, cases[i][1]);
        cr_expect_str_eq(spell(types, demangle_parameters(cases[i][0], types)), cases[i][2], "%s",
                         cases[i][0]);
        free(name);
    }
}

static const char ptx[] =
    "// .entry commented(.param .u32 a)\r\n"
    "/* .entry blocked() */ .file 1 \"a .entry quoted.cu\"\r\n"
    ".extern .func (.param .b64 r) malloc(.param .b64 n);\n"
    ".extern .entry elsewhere(.param .u32 a);\n"
    ".visible .entry all(.param .u64 a, .param .u64 .ptr .global .align 16 b, .param.f32 c,\n"
    "  .param .f64 d, /* , */ .param .s32 e, .param .u8 f, .param .b32 g, .param .b64 h,\n"
    "  .param .align 8 .b8 i[8]) .maxntid 64, 1, 1 { .param .b32 inner; }\n"
    ".entry none() {}\n"
    ".entry bare {}\n"
    ".entry twice(.param .u32 a);\n"
    ".entry twice(.param .u32 a) {}\n"
    ".entry _Z1kPfm(.param .u64 a, .param .u64 b) {}\n"
    ".entry _ZN1a1kEv() {}\n"
    ".entry _ZN1a1qEv() {}\n"
    ".entry _Z1oi(.param .u32 a) {}\n"
    ".entry _Z1of(.param .f32 a) {}\n";

static const char *parameters_of(const struct cuda_entries *entries, const char *name)
{
    struct cuda_entry *entry;
    struct signature signature;
    ferry_status status = cuda_entry_find(entries, "k.ptx", name, &entry);
    if (status != FERRY_OK)
        return ferry_status_name(status);
    cuda_entry_signature(entry, &signature);
    return spell(entry->takes, signature.count);
}

Test(symbols, ptx_gives_each_entry_with_the_widths_that_its_name_narrows)
{
    static const char *const cases[][2] = {
        {"all", "wpfdii48s"},
        {"none", ""},
        {"bare", ""},
        {"twice", "i"},
        {"k", "pl"},
        {"a::k", ""},
        {"q", ""},
        {"_Z1of", "f"},
        {"o", "FERRY_INVALID"},
        {NULL, "FERRY_INVALID"},
        {"commented", "FERRY_UNAVAILABLE"},
        {"blocked", "FERRY_UNAVAILABLE"},
        {"quoted", "FERRY_UNAVAILABLE"},
        {"elsewhere", "FERRY_UNAVAILABLE"},
        {"malloc", "FERRY_UNAVAILABLE"},
    };
    struct cuda_entries entries = STAILQ_HEAD_INITIALIZER(entries);
    cr_assert_eq(ptx_read_entries(ptx, &entries), FERRY_OK);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(parameters_of(&entries, cases[i][0]), cases[i][1], "case %zu", i);
    cuda_entries_release(&entries);
}

Test(symbols, ptx_that_ends_anywhere_is_read_no_further)
{
    for (size_t length = 0; length < sizeof ptx; length++) {
        char *part = strndup(ptx, length);
        struct cuda_entries entries = STAILQ_HEAD_INITIALIZER(entries);
        cr_assert_eq(ptx_read_entries(part, &entries), FERRY_OK);
        cuda_entries_release(&entries);
        free(part);
    }
}
