# A user's project, which fetches ferry from the git URL in REPOSITORY. It has tests and settings of
# its own, and neither project may feel the other's.
cmake_minimum_required(VERSION 3.21)
project(fetcher LANGUAGES C)
include(CTest)
include(FetchContent)
include(GNUInstallDirs)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
set(CMAKE_INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})

set(settings BUILD_SHARED_LIBS BUILD_TESTING CMAKE_BUILD_TYPE CMAKE_C_FLAGS CMAKE_C_STANDARD
    CMAKE_Fortran_COMPILER CMAKE_INSTALL_PREFIX CMAKE_LIBRARY_OUTPUT_DIRECTORY CPACK_GENERATOR
    CMAKE_RUNTIME_OUTPUT_DIRECTORY FFI_FOUND JANSSON_FOUND JEMALLOC_FOUND UV_FOUND)
foreach(setting IN LISTS settings)
  set(before_${setting} "${${setting}}")
endforeach()

FetchContent_Declare(ferry GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
FetchContent_MakeAvailable(ferry)

foreach(setting IN LISTS settings)
  if(NOT "${${setting}}" STREQUAL "${before_${setting}}")
    message(SEND_ERROR "ferry has changed ${setting} to ${${setting}}")
  endif()
endforeach()

function(check_target_names folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  list(FILTER targets EXCLUDE REGEX ^ferry)
  if(targets)
    message(SEND_ERROR "ferry has taken the names ${targets}")
  endif()
  get_directory_property(folders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(inner IN LISTS folders)
    check_target_names(${inner})
  endforeach()
endfunction()
check_target_names(${ferry_SOURCE_DIR})

add_executable(stream stream.c)
target_link_libraries(stream PRIVATE ferry::ferry)
install(TARGETS stream)
