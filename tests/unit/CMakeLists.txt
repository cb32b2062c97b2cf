# Parts of the library on their own, linked directly.
add_executable(unit cgroup.c pool.c scheduling.c signature.c
  ../support/check.c ../support/sanitizers.c ../support/scratch.c
  ../../async/cgroup.c ../../async/signature.c ../../async/system.c)
target_sources(unit PRIVATE timeline.c ../../async/cause.c ../../async/timeline.c)
target_link_libraries(unit PRIVATE ferry_pool PkgConfig::CRITERION)
target_compile_definitions(unit PRIVATE TEST_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_test(NAME unit COMMAND unit)
