# A user's project, which finds an installed ferry. The checks copy the sources in beside this file.
cmake_minimum_required(VERSION 3.21)
project(finder LANGUAGES C ${MORE_LANGUAGES})

find_package(ferry 1.0 REQUIRED COMPONENTS ${COMPONENTS})
add_executable(stream stream.c)
target_link_libraries(stream PRIVATE ferry::ferry)

if(fortran IN_LIST COMPONENTS)
  add_library(samples_kernels SHARED samples_kernels.f90)
  add_executable(samples samples.f90)
  target_link_libraries(samples PRIVATE ferry::fortran samples_kernels)
endif()
