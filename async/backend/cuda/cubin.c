/* Reads the symbols of a CUDA binary (a cubin), which is an ELF file. It also checks that the file
 * is not truncated, because the driver is given no length and would read past the end. */
#include "async/backend/cuda/kernel_lookup.h"

#include "pool/base/error.h"

#include <elf.h>
#include <string.h>

#define KERNEL_MARK 0x10 /* in st_other; cuobjdump calls it STO_CUDA_ENTRY */

static Elf64_Shdr section_at(struct blob file, const Elf64_Ehdr *header, size_t index)
{
    Elf64_Shdr section;
    memcpy(&section, file.bytes + header->e_shoff + index * sizeof section, sizeof section);
    return section;
}

static bool is_valid_cubin(struct blob file, Elf64_Ehdr *header)
{
    if (file.size < sizeof *header)
        return false;
    memcpy(header, file.bytes, sizeof *header);
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_machine != EM_CUDA || header->e_shentsize != sizeof(Elf64_Shdr) ||
        !range_fits(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), file.size) ||
        !range_fits(header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), file.size))
        return false;

    /* Some NVIDIA-specific section types have a size but no bytes in the file. */
    for (size_t i = 0; i < header->e_shnum; i++) {
        Elf64_Shdr section = section_at(file, header, i);
        if (section.sh_type != SHT_NOBITS && section.sh_type < SHT_LOPROC &&
            !range_fits(section.sh_offset, section.sh_size, file.size))
            return false;
        if (section.sh_type == SHT_SYMTAB &&
            (section.sh_link >= header->e_shnum ||
             section_at(file, header, section.sh_link).sh_type != SHT_STRTAB))
            return false;
    }
    return true;
}

static ferry_status read_symbols(struct blob file, Elf64_Shdr table, Elf64_Shdr names,
                                 struct cuda_entries *entries)
{
    Elf64_Sym symbol;
    for (size_t at = 0; at + sizeof symbol <= table.sh_size; at += sizeof symbol) {
        memcpy(&symbol, file.bytes + table.sh_offset + at, sizeof symbol);
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && (symbol.st_other & KERNEL_MARK) &&
            symbol.st_shndx != SHN_UNDEF && symbol.st_name < names.sh_size &&
            !cuda_entry_add(entries, file.bytes + names.sh_offset + symbol.st_name,
                            names.sh_size - symbol.st_name))
            return fail_heap();
    }
    return FERRY_OK;
}

ferry_status cubin_read_entries(struct blob file, const char *origin, struct cuda_entries *entries)
{
    Elf64_Ehdr header;
    if (!is_valid_cubin(file, &header))
        return fail(FERRY_BUILD_FAILED, "%s is not a whole CUDA binary; make one with nvcc -cubin",
                    origin);
    for (size_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section = section_at(file, &header, i);
        if (section.sh_type == SHT_SYMTAB)
            return read_symbols(file, section, section_at(file, &header, section.sh_link), entries);
    }
    return FERRY_OK;
}

/* Static variables are in the sections .nv.global and .nv.global.init. */
bool cubin_has_statics(struct blob file)
{
    return memmem(file.bytes, file.size, ".nv.global", strlen(".nv.global")) != NULL;
}
