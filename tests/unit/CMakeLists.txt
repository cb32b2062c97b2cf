# Parts of the library on their own, linked directly.
add_executable(unit cgroup.c pool.c scheduling.c signature.c
  ../support/check.c ../support/sanitizers.c ../support/scratch.c
  ../../async/cgroup.c ../../async/signature.c ../../async/system.c ../../async/token.c)
target_sources(unit PRIVATE timeline.c ../../async/cause.c ../../async/timeline.c)
target_sources(unit PRIVATE vector_copy.c ../../async/vector_copy.c width.c ../../async/pipeline/width.c
  dependence.c)
target_sources(unit PRIVATE throttle.c ../../async/pipeline/throttle.c)
foreach(part dependence index_bits outline reader subscripts)
  target_sources(unit PRIVATE ../../async/device/cpu/loops/${part}.c)
endforeach()
target_link_libraries(unit PRIVATE ferry_pool PkgConfig::CRITERION PkgConfig::FERRY_LIBRARIES)
target_compile_definitions(unit PRIVATE TEST_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_test(NAME unit COMMAND unit)
