# What the library must survive: see trial.h.
add_executable(trials
  descriptors.c
  drivers.c
  hardships.c
  kills.c
  model.c
  mounts.c
  parents.c
  scale.c
  shortages.c
  stated_limits.c
  trial.c
  wild.c
)
target_link_libraries(trials PRIVATE ferry m test_support)
add_test(NAME trials COMMAND trials)
add_subdirectory(api_walk)

# For parents.c, which needs processes with a main() of their own.
foreach(program forker parent)
  add_executable(${program} programs/${program}.c)
  target_link_libraries(${program} PRIVATE ferry Threads::Threads)
  add_dependencies(trials ${program})
endforeach()
target_compile_definitions(trials PRIVATE TEST_PROGRAM_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
