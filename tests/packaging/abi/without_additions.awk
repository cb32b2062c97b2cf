# Prints the second of two files from abidw without what the header allows a later version to add:
# new enumerators, and fields past the old end of a struct that begins with `struct_size`.
#
# abidiff's own suppression for appended fields would hide other changes to such a struct too.

function attribute(key) {
    match($0, " " key "='[^']*'")
    return substr($0, RSTART + length(key) + 3, RLENGTH - length(key) - 4)
}

/<class-decl / { struct = attribute("name") }

NR == FNR {
    if (/<class-decl /)
        bits = attribute("size-in-bits") + 0
    else if (/<var-decl name='struct_size'/)
        old_bits[struct] = bits
    else if (/<enumerator /)
        is_old[attribute("name")] = 1
    next
}

/<class-decl / && struct in old_bits && attribute("size-in-bits") + 0 > old_bits[struct] {
    sub(/size-in-bits='[0-9]+'/, "size-in-bits='" old_bits[struct] "'")
}

/<data-member / && struct in old_bits && attribute("layout-offset-in-bits") + 0 >= old_bits[struct],
/<\/data-member>/ { next }

/<enumerator / && !(attribute("name") in is_old) { next }

{ print }
