# The Fortran module. It is a library of its own, so that libferry.so needs no Fortran runtime.
include(CheckSourceCompiles)
check_source_compiles(Fortran [[
subroutine s(a, text) bind(c)
    use, intrinsic :: iso_c_binding
    type(*), target :: a(..)
    character(*, c_char), optional :: text
    if (present(text)) error stop text(rank(a):)
end subroutine
end
]] FERRY_HAS_FORTRAN_2018)
if(NOT FERRY_HAS_FORTRAN_2018)
  message(WARNING "No Fortran module: it needs Fortran 2018, as in gfortran 12 and later")
  return()
endif()
if(FERRY_SANITIZE AND NOT CMAKE_Fortran_COMPILER_ID STREQUAL CMAKE_C_COMPILER_ID)
  message(WARNING "No Fortran module: the sanitizers of two compilers cannot share a program")
  return()
endif()

set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)
add_library(ferry_fortran c.f90 view.f90 ferry.f90)
add_library(ferry::fortran ALIAS ferry_fortran)
target_include_directories(ferry_fortran PUBLIC $<BUILD_INTERFACE:${modules}>)
target_link_libraries(ferry_fortran PUBLIC ferry)
# Any thread may call it, so no local may be static; and a launch takes nothing from the heap.
target_compile_options(ferry_fortran PRIVATE
  "$<$<Fortran_COMPILER_ID:GNU>:-frecursive;-fstack-arrays>")
# gfortran wrongly warns that the length of a character(*) in a bind(c) procedure is uninitialised.
set_source_files_properties(ferry.f90 PROPERTIES
  COMPILE_OPTIONS $<$<Fortran_COMPILER_ID:GNU>:-Wno-uninitialized>)
# Without preprocessing, Ninja does not compile a file again when one that it includes has changed.
file(GLOB included CONFIGURE_DEPENDS *.inc)
set_source_files_properties(ferry.f90 PROPERTIES OBJECT_DEPENDS "${included}")
set_target_properties(ferry_fortran PROPERTIES
  Fortran_MODULE_DIRECTORY ${modules} INSTALL_RPATH $ORIGIN EXPORT_NAME fortran
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

configure_file(ferry-fortran.pc.in ferry-fortran.pc @ONLY)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME ferry_fortran)
install(TARGETS ferry_fortran EXPORT ferry-fortran INCLUDES DESTINATION ${install_dir}/fortran)
install(EXPORT ferry-fortran NAMESPACE ferry:: FILE fortran.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/ferry)
install(DIRECTORY ${modules}/ DESTINATION ${install_dir}/fortran)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ferry-fortran.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
