# The man pages, made from the headers and from docs/reference/command.md.
set(pages ${PROJECT_BINARY_DIR}/share/man)
set(include ${PROJECT_SOURCE_DIR}/include)
add_custom_command(OUTPUT ${pages}/man1/ferry.1
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${pages}
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/generate ${pages} ${PROJECT_VERSION}
  DEPENDS generate headers.awk pages.awk roff.awk ../reference/command.md
          ${include}/ferry.h ${include}/ferry/kernel.h ${include}/ferry/uv.h
  COMMENT "Making the man pages"
  VERBATIM)
add_custom_target(ferry_man_pages ALL DEPENDS ${pages}/man1/ferry.1)
install(DIRECTORY ${pages}/ TYPE MAN)
