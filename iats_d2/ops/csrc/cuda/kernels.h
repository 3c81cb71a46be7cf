// The CUDA counterparts of cpu/kernels.h. They take device pointers and queue work on a stream.
// Nothing in this folder includes PyTorch, so nvcc alone compiles it.
#pragma once

#include <cuda_runtime_api.h>

#include "../overlap.h"
#include "../pooling.h"

namespace iats_d2 {

struct Cuda {
  cudaStream_t stream;
};

void prepare_boxes(Cuda cuda, const double* numbers, int64_t count, Box* boxes);

template <typename T>
void fill_ious(Cuda cuda, const Box* a, int64_t rows, const Box* b, int64_t columns,
               double max_angle, T* ious);

void suppress(Cuda cuda, const Box* boxes, int64_t count, SuppressionRule rule, bool* kept);

template <typename T>
void pool(Cuda cuda, Pooling<T> pooling);

template <typename T>
void pool_backward(Cuda cuda, PoolingGradient<T> gradient);

}  // namespace iats_d2
