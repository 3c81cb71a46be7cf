// Arithmetic that compiles for both the CPU and CUDA.
#pragma once

#include <math.h>

#include <cstdint>

#ifdef __CUDACC__
#define IATS_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define IATS_HOST_DEVICE inline
#endif

namespace iats_d2 {

// std::min is host-only, and fmin is a library call on the CPU.
IATS_HOST_DEVICE double lesser(double a, double b) { return a < b ? a : b; }
IATS_HOST_DEVICE double greater(double a, double b) { return a > b ? a : b; }

// NaN becomes `low`, so the result is always in range.
IATS_HOST_DEVICE double clamp(double value, double low, double high) {
  return lesser(greater(value, low), high);
}

}  // namespace iats_d2
