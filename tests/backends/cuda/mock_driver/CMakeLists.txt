# The stand-ins for libcuda and libnvrtc; see README.md. Without a toolkit there is no target.
set(roots $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda /opt/cuda)
find_path(STAND_IN_HEADERS cudaTypedefs.h HINTS ${roots} PATH_SUFFIXES include)
find_library(STAND_IN_REAL_NVRTC nvrtc HINTS ${roots} PATH_SUFFIXES lib64 lib)
find_program(STAND_IN_NVCC nvcc HINTS ${roots} PATH_SUFFIXES bin)
find_program(STAND_IN_PTXAS ptxas HINTS ${roots} PATH_SUFFIXES bin)
find_program(STAND_IN_CXX NAMES g++ c++ clang++)

set(version 0)
if(EXISTS "${STAND_IN_HEADERS}/cuda.h" AND EXISTS "${STAND_IN_HEADERS}/nvrtc.h")
  file(STRINGS ${STAND_IN_HEADERS}/cuda.h version REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" version "${version}")
endif()
if(version LESS 12040 OR NOT STAND_IN_REAL_NVRTC OR NOT STAND_IN_CXX)
  message(STATUS "No stand-in libcuda: it needs the headers and NVRTC of CUDA 12.4, and g++")
  return()
endif()
math(EXPR major "${version} / 1000")

file(STRINGS ${STAND_IN_HEADERS}/cuda.h errors REGEX "^ +CUDA_(SUCCESS|ERROR_[A-Z_]+) += [0-9]+,?")
list(TRANSFORM errors REPLACE "^ +([A-Z_]+) .*" "ERROR_NAMED(\\1)\n")
string(JOIN "" errors ${errors})
file(CONFIGURE OUTPUT errors.inc CONTENT "${errors}")

# A change to how host builds are made changes every key in the cache.
set(recipe "")
foreach(file host-build prelude.hpp translate.awk)
  file(MD5 ${CMAKE_CURRENT_SOURCE_DIR}/${file} sum)
  string(APPEND recipe ${sum})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()
set_source_files_properties(store.c nvrtc.c PROPERTIES
  COMPILE_DEFINITIONS STAND_IN_RECIPE="${recipe}")

# Not in lib/, where every program would find them.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Each source is empty without STAND_IN_CACHE_DIR, so that linters pass where there is no toolkit.
add_library(stand_in_settings INTERFACE)
target_link_libraries(stand_in_settings INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(stand_in_settings SYSTEM INTERFACE
  ${STAND_IN_HEADERS} ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(stand_in_settings INTERFACE
  STAND_IN_CACHE_DIR="${CMAKE_CURRENT_BINARY_DIR}/cache"
  STAND_IN_HOST_BUILD="${CMAKE_CURRENT_SOURCE_DIR}/host-build"
  STAND_IN_RUNNER="${CMAKE_CURRENT_BINARY_DIR}/stand-in-runner"
  STAND_IN_REAL_NVRTC="${STAND_IN_REAL_NVRTC}"
  STAND_IN_PTXAS="${STAND_IN_PTXAS}"
  STAND_IN_CXX="${STAND_IN_CXX}")

# Like every kernel these are not instrumented.
foreach(program runner register)
  add_executable(stand-in-${program} ${program}.c store.c)
  target_link_libraries(stand-in-${program} PRIVATE stand_in_settings)
  target_compile_options(stand-in-${program} PRIVATE -fno-sanitize=all)
  target_link_options(stand-in-${program} PRIVATE -fno-sanitize=all)
endforeach()
set_target_properties(stand-in-runner PROPERTIES ENABLE_EXPORTS ON)

add_library(stand_in_nvrtc SHARED nvrtc.c store.c)
set_target_properties(stand_in_nvrtc PROPERTIES OUTPUT_NAME nvrtc SOVERSION ${major})

add_library(stand_in_cuda SHARED
  arena.c calls.c context.c copy.c device.c engine.c entry_points.c launch.c memory.c module.c
  store.c stream.c)
set_target_properties(stand_in_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_include_directories(stand_in_cuda INTERFACE ..)
target_include_directories(stand_in_cuda INTERFACE ..)
add_dependencies(stand_in_cuda stand-in-runner stand_in_nvrtc)

foreach(library stand_in_cuda stand_in_nvrtc)
  target_link_libraries(${library} PRIVATE stand_in_settings)
  target_include_directories(${library} SYSTEM INTERFACE ${STAND_IN_HEADERS})
  target_link_options(${library} PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic)
endforeach()

# stand_in_images(TARGET SOURCE [OPTION...]) makes TARGET, which has nvcc build NAME.ptx and
# NAME.cubin in the current binary folder, and registers the source behind both.
function(stand_in_images target source)
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(GET source STEM name)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(OUTPUT ${stem}.ptx ${stem}.cubin
    COMMAND ${STAND_IN_NVCC} -arch=sm_86 -ptx ${ARGN} ${source} -o ${stem}.ptx
    COMMAND ${STAND_IN_PTXAS} -arch=sm_86 ${stem}.ptx -o ${stem}.cubin
    DEPENDS ${source} VERBATIM)
  add_custom_target(${target}
    COMMAND stand-in-register ${stem}.ptx ${stem}.cubin ${source} ${ARGN}
    DEPENDS ${stem}.ptx ${stem}.cubin VERBATIM)
endfunction()

add_executable(stand_in_strictness strictness.c ../../../support/sanitizers.c)
target_link_libraries(stand_in_strictness PRIVATE
  stand_in_cuda stand_in_nvrtc PkgConfig::CRITERION Threads::Threads)
target_compile_definitions(stand_in_strictness PRIVATE
  STAND_IN_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/strictness.cu"
  STAND_IN_SCRATCH="${CMAKE_CURRENT_BINARY_DIR}")
if(STAND_IN_NVCC)
  stand_in_images(stand_in_strictness_images strictness.cu)
  add_dependencies(stand_in_strictness stand_in_strictness_images)
  target_compile_definitions(stand_in_strictness PRIVATE STAND_IN_HAS_NVCC)
endif()
add_test(NAME cuda/stand_in COMMAND stand_in_strictness)
