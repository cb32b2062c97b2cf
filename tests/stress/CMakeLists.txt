# The stress tests: kills, resource limits, failing drivers and long runs. See stress.h.
add_executable(stress
  descriptors.c
  drivers.c
  resource_limits.c
  kills.c
  model.c
  mounts.c
  parents.c
  scale.c
  shortages.c
  stated_limits.c
  stress.c
  wild.c
)
target_link_libraries(stress PRIVATE ferry m test_support)
add_test(NAME stress COMMAND stress --filter "!(drivers/*)")
add_test(NAME stress/drivers COMMAND stress --filter "drivers/*")
add_subdirectory(api_walk)

# For parents.c, which needs processes with a main() of their own.
foreach(program forker parent)
  add_executable(${program} programs/${program}.c)
  target_link_libraries(${program} PRIVATE ferry Threads::Threads)
  add_dependencies(stress ${program})
endforeach()
target_compile_definitions(stress PRIVATE TEST_PROGRAM_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
