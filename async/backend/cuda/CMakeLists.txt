target_sources(ferry_async PRIVATE
  compiler.c copy.c copy_kernel.c cubin.c cuda.c demangle.c driver_loader.c kernel_lookup.c
  launch.c load.c memory.c module.c nvrtc.c pin.c ptx.c stream.c)
