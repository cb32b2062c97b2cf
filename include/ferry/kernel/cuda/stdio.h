/* <stdio.h> for NVRTC, which has printf() built in. No other function is available. */
