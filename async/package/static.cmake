# libferry.a, from the object libraries in `parts`. It holds one object in which only the public
# names are global, so that a program may have a `fail` or a `mallocx` of its own.
set_property(SOURCE os/install_dir.c APPEND PROPERTY
             COMPILE_DEFINITIONS STATIC_INSTALL_DIR="${install_dir_name}")

list(TRANSFORM parts REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
set(whole ${CMAKE_CURRENT_BINARY_DIR}/ferry$<CONFIG>.o)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  # Finish link-time optimisation here, because objcopy cannot edit the compiler's bytecode.
  list(APPEND merge_objects -flto=auto -flinker-output=nolto-rel)
endif()
add_custom_command(
  OUTPUT ${whole}
  COMMAND ${merge_objects} -Wl,--force-group-allocation ${objects} ${jemalloc_object} -o ${whole}
  # The priority starts ferry before a program's own constructors, as the loader would.
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden --rename-section .init_array=.init_array.00101 ${whole}
  DEPENDS ${parts} ${objects} ${jemalloc_object}
  COMMAND_EXPAND_LISTS VERBATIM)

add_library(ferry STATIC ${whole})
set_target_properties(ferry PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(ferry PRIVATE PkgConfig::FERRY_LIBRARIES m pthread ${CMAKE_DL_LIBS})
# The program finds the install directory through its run path. nodelete keeps a plugin that
# contains ferry from being unloaded, as it does for the shared library.
target_link_options(ferry INTERFACE LINKER:-z,nodelete
  LINKER:-rpath,$<TARGET_FILE_DIR:$<TARGET_NAME:ferry>>)
