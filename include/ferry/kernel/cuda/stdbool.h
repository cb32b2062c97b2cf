/* <stdbool.h> for NVRTC, which has bool, true and false built in. */
