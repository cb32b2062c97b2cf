# The programs that run the API walk of api_walk.h, each under one kind of limit or failure.
add_library(api_walk_kernels MODULE kernels.c)
target_include_directories(api_walk_kernels PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(api_walk_kernels PRIVATE -fno-sanitize=all -fopenmp-simd)
set_target_properties(api_walk_kernels PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(api_walk OBJECT leak_check.c api_walk.c)
target_include_directories(api_walk PRIVATE ../..)
target_link_libraries(api_walk PUBLIC ferry PkgConfig::TEST_UV)
target_compile_definitions(api_walk PRIVATE
  API_WALK_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/kernels.c"
  API_WALK_OBJECT="$<TARGET_FILE:api_walk_kernels>")

add_executable(api_walk_resource_limit with_resource_limit.c signal_flood.c)
target_link_libraries(api_walk_resource_limit PRIVATE api_walk)
add_dependencies(stress api_walk_resource_limit api_walk_kernels)
target_sources(stress PRIVATE run_child.c signal_flood.c)
target_compile_definitions(stress PRIVATE
  API_WALK_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
  API_WALK_POCL_CACHE="${FERRY_TEST_POCL_CACHE}"
  API_WALK_MOCK_DIR="${PROJECT_BINARY_DIR}/tests/backends/cuda/mock_driver/lib")

# api_walk_cuda is in tests/backends/cuda, which knows whether there is a mock driver.
add_executable(api_walk_opencl with_driver_failure.c driver_opencl.c)
target_include_directories(api_walk_opencl SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
target_link_libraries(api_walk_opencl PRIVATE api_walk ${CMAKE_DL_LIBS})
set_target_properties(api_walk_opencl PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(stress api_walk_opencl)

if(NOT FERRY_SANITIZE MATCHES thread)
  add_executable(api_walk_refusal refuse.c with_refusal.c)
  target_link_libraries(api_walk_refusal PRIVATE api_walk ${CMAKE_DL_LIBS})
  set_source_files_properties(refuse.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
  if(NOT FERRY_SANITIZE)
    target_link_options(api_walk_refusal PRIVATE -fsanitize=leak)
  endif()
  add_dependencies(stress api_walk_refusal)
endif()
