// The kernels of strictness.c.
struct pair {
    char tag;
    double value;
};

template <int N> __global__ void unpack(char first, pair second, short third, double *out)
{
    *out = N + first + second.tag + second.value + third;
}
template __global__ void unpack<1000>(char, pair, short, double *);

extern "C" {

__global__ void store(unsigned *at, unsigned value)
{
    *at = value;
}

__global__ void add_through(unsigned **at, unsigned value)
{
    **at += value;
}

// Adds up the numbers of all the grid's threads.
__global__ void census(unsigned *sum)
{
    unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    atomicAdd(sum, 1 + block * blockDim.x * blockDim.y * blockDim.z + thread);
}

// Reverses each block's 64 words, and then rotates them by one.
__global__ void shuffle(unsigned *words)
{
    __shared__ unsigned fixed[64];
    extern __shared__ unsigned sized[];
    words += blockIdx.x * 64;
    fixed[threadIdx.x] = words[threadIdx.x];
    __syncthreads();
    sized[threadIdx.x] = fixed[63 - threadIdx.x];
    __syncthreads();
    words[threadIdx.x] = sized[(threadIdx.x + 1) % 64];
}

__global__ void allocate(unsigned **at, unsigned bytes)
{
    if ((*at = (unsigned *)malloc(bytes)))
        **at = 5;
}

__global__ void load_through(unsigned **at, unsigned *out)
{
    *out = **at;
}

__global__ void stop()
{
    __trap();
}

__global__ void spin(volatile unsigned *word)
{
    while (*word)
        continue;
}
}
