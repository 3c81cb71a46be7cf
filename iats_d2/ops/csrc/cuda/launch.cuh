// Starts a kernel whose threads stride over a number of tasks.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>

#include "kernels.h"

namespace iats_d2 {

constexpr int kBlockSize = 256;
constexpr int64_t kMaxBlocks = 1 << 16;

__device__ inline int64_t first_task() {
  return static_cast<int64_t>(blockIdx.x) * kBlockSize + threadIdx.x;
}

__device__ inline int64_t task_stride() { return static_cast<int64_t>(gridDim.x) * kBlockSize; }

// The kernel's first parameter is the number of tasks.
template <typename... Parameters, typename... Arguments>
void launch(Cuda cuda, void (*kernel)(int64_t, Parameters...), int64_t tasks,
            Arguments... arguments) {
  if (tasks == 0) return;  // CUDA refuses an empty grid.
  const unsigned blocks = std::min((tasks + kBlockSize - 1) / kBlockSize, kMaxBlocks);
  kernel<<<blocks, kBlockSize, 0, cuda.stream>>>(tasks, arguments...);
  const cudaError_t error = cudaGetLastError();
  if (error != cudaSuccess) {
    throw std::runtime_error(std::string("CUDA launch failed: ") + cudaGetErrorString(error));
  }
}

}  // namespace iats_d2
