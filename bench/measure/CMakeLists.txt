# What `ferry bench` shares with the peers' programs: options, figures, printing and the stream.
pkg_check_modules(UV REQUIRED IMPORTED_TARGET GLOBAL libuv)
target_sources(ferry_bench_common PRIVATE
  suite.c report.c print_table.c print_json.c plot.c chart.c svg.c rig.c workload.c load.c
  machine.c pinned.c dd.c fresh.c lifetimes.c process_count.c)
target_link_libraries(ferry_bench_common PUBLIC PkgConfig::JANSSON PkgConfig::UV)

# The measures that any of those programs may list.
target_sources(ferry_bench_common PRIVATE
  overlap.c sweep.c descriptors.c contention.c latency.c idle.c start_up.c growth.c replay.c)

# `ferry bench` alone. A new measure is a file in a list, and a line in measure.h and bench.c.
target_sources(ferry_command PRIVATE bench.c cache_line.c heap_count.c launcher.c syscall_count.c)
target_sources(ferry_command PRIVATE
  throughput.c placement.c steady.c first_touch.c launch.c mapped_launch.c rows.c mappings.c
  bandwidth.c threads.c)
