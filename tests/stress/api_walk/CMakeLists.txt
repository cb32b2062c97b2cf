# The programs that take the tour, each under a hardship of its own.
add_library(tour_kernels MODULE kernels.c)
target_include_directories(tour_kernels PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(tour_kernels PRIVATE -fno-sanitize=all -fopenmp-simd)
set_target_properties(tour_kernels PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(tour OBJECT remains.c tour.c)
target_include_directories(tour PRIVATE ../..)
target_link_libraries(tour PUBLIC ferry PkgConfig::TEST_UV)
target_compile_definitions(tour PRIVATE
  TOUR_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/kernels.c" TOUR_OBJECT="$<TARGET_FILE:tour_kernels>")

add_executable(tour_hardship hardship.c storm.c)
target_link_libraries(tour_hardship PRIVATE tour)
add_dependencies(trials tour_hardship tour_kernels)
target_sources(trials PRIVATE outing.c storm.c)
target_compile_definitions(trials PRIVATE
  TOUR_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
  TOUR_POCL_CACHE="${FERRY_TEST_POCL_CACHE}"
  TOUR_MOCK_DIR="${PROJECT_BINARY_DIR}/tests/backends/cuda/mock_driver/lib")

# tour_cuda is in tests/backends/cuda, which knows whether there is a mock driver.
add_executable(tour_opencl driven.c driver_opencl.c)
target_include_directories(tour_opencl SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
target_link_libraries(tour_opencl PRIVATE tour ${CMAKE_DL_LIBS})
set_target_properties(tour_opencl PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(trials tour_opencl)

if(NOT FERRY_SANITIZE MATCHES thread)
  add_executable(tour_starved refuse.c starved.c)
  target_link_libraries(tour_starved PRIVATE tour ${CMAKE_DL_LIBS})
  set_source_files_properties(refuse.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
  if(NOT FERRY_SANITIZE)
    target_link_options(tour_starved PRIVATE -fsanitize=leak)
  endif()
  add_dependencies(trials tour_starved)
endif()
