# Every test, as CTest entries. tests/run builds and runs them under each preset.
pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(TEST_UV REQUIRED IMPORTED_TARGET libuv)

# The presets share one, as PoCL's compiler is slow, and slower still under a sanitizer.
set(FERRY_TEST_POCL_CACHE ${PROJECT_BINARY_DIR}/pocl-cache CACHE PATH "Where PoCL keeps kernels")
mark_as_advanced(FERRY_TEST_POCL_CACHE)

# The loader takes a library that it has already for any other of the same soname.
execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${CRITERION_LINK_LIBRARIES} OUTPUT_VARIABLE headers)
if(headers MATCHES "NEEDED +libgit2\\.so\\.([0-9.]+)")
  add_library(quick_start SHARED support/quick_start.c)
  set_target_properties(quick_start PROPERTIES OUTPUT_NAME git2 SOVERSION ${CMAKE_MATCH_1}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/quick_start)
  target_link_options(quick_start INTERFACE LINKER:--no-as-needed)
  target_link_libraries(PkgConfig::CRITERION INTERFACE quick_start)
endif()

add_subdirectory(support)

# The conformance suite: one program on the public interface, run once for each device.
add_executable(conformance
  support/heap.c
  support/mapped.c
  conformance/async/application.c
  conformance/async/arguments.c
  conformance/async/boxes.c
  conformance/async/bulk_copies.c
  conformance/async/cache.c
  conformance/async/callbacks.c
  conformance/async/failures.c
  conformance/async/fills.c
  conformance/async/kernels.c
  conformance/async/launches.c
  conformance/async/notifications.c
  conformance/async/nulls.c
  conformance/async/queues.c
  conformance/async/ranges.c
  conformance/async/signals.c
  conformance/async/stale_bytes.c
  conformance/async/steady_state.c
  conformance/async/transfers.c
  conformance/device/cores.c
  conformance/device/cpu.c
  conformance/device/devices.c
  conformance/device/loops.c
  conformance/device/loss.c
  conformance/device/old_kernel.c
  conformance/device/restart.c
  conformance/device/several.c
  conformance/mapping/mistakes.c
  conformance/mapping/model.c
  conformance/mapping/once.c
  conformance/mapping/rows.c
  conformance/mapping/structs.c
  conformance/mapping/table.c
  conformance/pipeline/chunks.c
  conformance/pipeline/endpoints.c
  conformance/pipeline/property.c
  conformance/pipeline/runs.c
  conformance/pipeline/shared.c
  conformance/pipeline/timing.c
  conformance/pool/adopt.c
  conformance/pool/buffers.c
  conformance/pool/errors.c
  conformance/pool/free.c
  conformance/pool/pools.c
  conformance/pool/waiting.c
  conformance/profile/report.c
  conformance/profile/trace.c)
target_link_libraries(conformance PRIVATE
  ferry test_support PkgConfig::TEST_UV PkgConfig::JANSSON ${CMAKE_DL_LIBS} m)
target_compile_definitions(conformance PRIVATE
  TEST_LIBRARY="$<TARGET_FILE:ferry>"
  TEST_PLAIN_OBJECT="$<TARGET_FILE:test_plain>"
  TEST_PROGRAM_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_dependencies(conformance test_plain)

# The same tests in one process, for a device whose driver is slow to load. The `fresh` ones still
# get a process each there, as they look at what a first use does to it.
add_executable(conformance_in_turn $<TARGET_OBJECTS:conformance>)
get_target_property(libraries conformance LINK_LIBRARIES)
target_link_libraries(conformance_in_turn PRIVATE ${libraries} test_in_turn)
add_dependencies(conformance_in_turn conformance)
set(fresh "application/*|devices/*|old_kernel/*|steady_state/*|pools/*page_faults")

if(TARGET ferry_fortran AND CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
  set(gfortran ${CMAKE_Fortran_COMPILER})
endif()
set_property(SOURCE conformance/device/cpu.c PROPERTY COMPILE_DEFINITIONS TEST_GFORTRAN="${gfortran}")

# For the tests that need a process with a main() of its own.
foreach(program background daemon fork_first fork_later handle_signals leave_early)
  add_executable(${program} conformance/programs/${program}.c)
  target_link_libraries(${program} PRIVATE ferry)
  add_dependencies(conformance ${program})
endforeach()

add_executable(many_cores conformance/programs/many_cores.c)
target_link_libraries(many_cores PRIVATE ferry)
add_test(NAME many-cores COMMAND many_cores)

# A virtual machine's first use of 4 GiB takes ten seconds, and the next use a tenth of that if it
# follows at once. So the one test that needs so much has entries of its own, all in a row.
set(gibibytes buffers/markers_come_back*)

# The two differ only in their memory and in where the runner is. So each sanitizer runs everything
# on the one where it sees most, and on the other the suites that depend on the difference.
if(FERRY_SANITIZE MATCHES address)
  set(host_filter --filter
      "@(adopt|buffers|cores|cpu|debug|devices|free|pinned_*|pools|ranges|rows|several|waiting)/*")
elseif(FERRY_SANITIZE MATCHES thread)
  set(process_filter --filter
      "@(adopt|application|cpu|devices|kernels|loss|pipeline_@(runs|shared)|pools|restart|several)/*")
elseif(NOT FERRY_SANITIZE)
  set(host_filter --filter "!(${gibibytes})")
  set(process_filter ${host_filter})
endif()
foreach(device host process)
  add_test(NAME conformance/${device} COMMAND conformance ${${device}_filter})
  set_tests_properties(conformance/${device} PROPERTIES ENVIRONMENT FERRY_DEVICE=${device})
endforeach()

# It makes a plain build of its own, so the sanitizers' presets would only repeat it.
if(NOT FERRY_SANITIZE)
  add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packaging/install/check)
endif()

if(NOT FERRY_SANITIZE)
  add_subdirectory(packaging/abi)
  add_subdirectory(packaging/headers)
endif()
add_subdirectory(unit)
add_subdirectory(debug)
add_subdirectory(fuzz)
add_subdirectory(stress)
add_subdirectory(fortran)
add_subdirectory(cli)
add_subdirectory(examples)
add_subdirectory(backends/accelerator)
add_subdirectory(backends/cuda/mock_driver)
add_subdirectory(backends/cuda)
add_subdirectory(backends/opencl)
if(NOT FERRY_SANITIZE)
  foreach(device host process)
    add_test(NAME gibibytes/${device} COMMAND conformance --filter ${gibibytes})
    set_tests_properties(gibibytes/${device} PROPERTIES ENVIRONMENT FERRY_DEVICE=${device})
  endforeach()
  add_opencl_test(gibibytes pocl conformance --filter ${gibibytes})
  set_tests_properties(gibibytes/host gibibytes/process gibibytes/pocl PROPERTIES
    COST 1000 RESOURCE_LOCK gibibytes)
endif()
add_subdirectory(backends/mpi)
if(NOT FERRY_SANITIZE)
  add_subdirectory(docs)
endif()

option(FERRY_COVERAGE "Count the library's lines as they run, for tests/coverage" OFF)
mark_as_advanced(FERRY_COVERAGE)
if(FERRY_COVERAGE)
  foreach(part ferry_async ferry_pool ferry_runner ferry_worker)
    target_compile_options(${part} PRIVATE --coverage -fprofile-update=atomic -O0)
  endforeach()
endif()
