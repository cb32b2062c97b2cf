target_sources(ferry_async PRIVATE race_check.c host.c)
