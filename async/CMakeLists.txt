pkg_check_modules(FERRY_FFI REQUIRED IMPORTED_TARGET libffi)

# What runs wherever a CPU device's kernels do: in the library for `host`, and in the worker.
add_library(ferry_runner OBJECT
  cgroup.c spin.c system.c
  device/cpu/call.c device/cpu/module.c device/pages.c device/cpu/runner.c
  device/cpu/team.c device/process/protocol.c)
target_include_directories(ferry_runner PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ferry_runner PUBLIC PkgConfig::FERRY_FFI Threads::Threads m ${CMAKE_DL_LIBS})

add_library(ferry_async OBJECT
  arg.c box.c cause.c copy.c cores.c crew.c device.c device_pool.c engine.c kernel.c launch.c
  launch_memory.c loan.c loop.c loop_init.c notify.c open.c order.c piece.c pin.c queue.c runtime.c
  device_name.c signature.c split.c timeline.c token.c transfer.c vector_copy.c version.c wait.c
  zero.c debug/inspection.c debug/pools.c
  mapping/calls.c mapping/expand.c mapping/map.c mapping/place.c mapping/plan.c mapping/route.c
  mapping/rows.c
  observe/label.c observe/observer.c observe/report.c observe/trace.c observe/track.c
  pipeline/drain.c pipeline/end.c pipeline/feed.c pipeline/pipeline.c
  pipeline/port.c pipeline/run.c pipeline/shared.c pipeline/ship.c pipeline/stage.c
  pipeline/strategy.c pipeline/throttle.c pipeline/width.c
  device/accelerator/accelerator.c device/accelerator/issue.c device/accelerator/move.c
  device/accelerator/staging.c device/accelerator/stream.c
  device/gather.c device/guard.c device/source.c device/table.c
  device/blob.c device/cache.c device/cpu/channel.c device/cpu/compiler.c
  device/home.c device/cpu/discover.c device/cpu/inputs.c device/cpu/library.c
  device/cpu/object.c device/cpu/product.c
  device/cpu/loops/dependence.c device/cpu/loops/index_bits.c device/cpu/loops/outline.c
  device/cpu/loops/prepare.c device/cpu/loops/reader.c device/cpu/loops/subscripts.c
  device/process/memory.c device/process/process.c device/process/worker.c)
# As in pool/, for the stacks in AddressSanitizer's reports.
set_source_files_properties(debug/pools.c PROPERTIES COMPILE_OPTIONS -fno-omit-frame-pointer)
add_subdirectory(device/cuda)
add_subdirectory(device/host)
add_subdirectory(device/mpi)
add_subdirectory(device/opencl)
target_link_libraries(ferry_async PUBLIC ferry_pool ferry_runner PkgConfig::FERRY_LIBRARIES)

set(parts ferry_async ferry_pool ferry_runner)
if(BUILD_SHARED_LIBS)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/ferry.map)
  add_library(ferry SHARED)
  target_link_libraries(ferry PRIVATE ${parts})
  # nodelete: jemalloc and each thread's last error leave destructors behind.
  target_link_options(ferry PRIVATE
    LINKER:-z,nodelete LINKER:-Bsymbolic-functions LINKER:--version-script=${exports})
  set_target_properties(ferry PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})
else()
  include(static.cmake)
endif()
add_library(ferry::ferry ALIAS ferry)
target_include_directories(ferry INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

add_executable(ferry_worker device/process/main.c ../pool/error.c)
target_link_libraries(ferry_worker PRIVATE ferry_runner)
set_target_properties(ferry_worker PROPERTIES
  OUTPUT_NAME worker RUNTIME_OUTPUT_DIRECTORY ${built_home})
add_dependencies(ferry ferry_worker)
if(TARGET ferry_mpi)
  add_dependencies(ferry ferry_mpi)
endif()

# A launch passes through small functions of a dozen files, and inlining them saves a fifth of it.
include(CheckIPOSupported)
check_ipo_supported(RESULT can_inline LANGUAGES C)
if(NOT BUILD_SHARED_LIBS AND NOT CMAKE_C_COMPILER_ID STREQUAL GNU)
  set_target_properties(${parts} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
elseif(can_inline AND NOT FERRY_SANITIZE AND NOT DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  set_target_properties(ferry ferry_async ferry_runner ferry_worker PROPERTIES
    INTERPROCEDURAL_OPTIMIZATION_RELEASE ON INTERPROCEDURAL_OPTIMIZATION_RELWITHDEBINFO ON)
endif()

file(GLOB_RECURSE kernel_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/include/ferry/kernel/*)
foreach(header include/ferry/kernel.h ${kernel_headers})
  file(GENERATE OUTPUT ${built_home}/${header} INPUT ${PROJECT_SOURCE_DIR}/${header})
endforeach()

install(TARGETS ferry EXPORT ferry INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS ferry_worker DESTINATION ${installed_home})
install(DIRECTORY ${built_home}/include DESTINATION ${installed_home})
