# cmake -D from=DOXYGEN_MAN3_FOLDER -D to=MAN_FOLDER -P tidy-man-pages.cmake
#
# Doxygen writes a page for each topic and each struct, and a link for every other name. This copies
# those that have ferry's names, which leaves out links for fields, such as name(3). It also makes
# the overview libferry(7), with an index of the topics.
file(GLOB pages RELATIVE ${from} ${from}/ferry_*.3 ${from}/FERRY_*.3)

function(read_page page)
  file(READ ${from}/${page} text)
  # Without a date, two builds give the same bytes.
  string(REGEX REPLACE "^(\\.TH [^ ]+ 3) \"[^\"]*\"" "\\1 \"\"" text "${text}")
  # Terminals have no font C, so code would look like prose.
  string(REPLACE "\\fC" "\\fB" text "${text}")
  # Drop the sections that say nothing.
  string(REGEX REPLACE "\\.SH [^\n]*\n(\\.br\n|\\.PP *\n|\n)*\\.SH" ".SH" text "${text}")
  string(REGEX REPLACE "\\.SH \"Author\".*" "" text "${text}")
  set(text "${text}" PARENT_SCOPE)
endfunction()

foreach(page IN LISTS pages)
  read_page(${page})
  if(text MATCHES "\\.SH NAME\n([a-z_]+) \\\\- ([^\n]*)")
    string(APPEND index ".TP\n.BR ${CMAKE_MATCH_1} (3)\n${CMAKE_MATCH_2}\n")
  else()
    # A struct's page has no summary, which apropos(1) needs.
    string(REGEX REPLACE "(\\.SH NAME\n[a-z_]+)" "\\1 \\\\- a struct of ferry" text "${text}")
  endif()
  if(NOT text MATCHES "^\\.so ")
    if(NOT text MATCHES "#include|ferry/uv")
      string(REPLACE ".SH SYNOPSIS\n" ".SH SYNOPSIS\n.B #include <ferry.h>\n" text "${text}")
    endif()
    string(APPEND text ".SH \"See Also\"\n.BR libferry (7),\nfor the rules of every function.\n")
  endif()
  file(WRITE ${to}/man3/${page} "${text}")
endforeach()

read_page(libferry.3)
string(REPLACE ".TH \"libferry\" 3" ".TH \"libferry\" 7" text "${text}")
file(WRITE ${to}/man7/libferry.7 "${text}.SH \"See Also\"\n.BR ferry (1)\n${index}")
