#include "launch.cuh"

namespace iats_d2 {
namespace {

// A warp takes one bin. Its threads walk the same cells, so they never diverge, and they read
// neighbouring channels.
constexpr int kThreadsPerBin = 32;

template <typename T>
__global__ void pool_kernel(int64_t tasks, Pooling<T> pooling) {
  const int64_t bins_per_region = pooling.shape.rows * pooling.shape.columns;
  for (int64_t task = first_task(); task < tasks; task += task_stride()) {
    const int64_t bin = task / kThreadsPerBin;
    const Region region = pooling.region(bin / bins_per_region);
    pooling.template pool_bin<kThreadsPerBin>(region, bin, task % kThreadsPerBin);
  }
}

template <typename T>
__global__ void pool_backward_kernel(int64_t outputs, PoolingGradient<T> gradient) {
  const int64_t channels = gradient.shape.channels;
  for (int64_t output = first_task(); output < outputs; output += task_stride()) {
    gradient.pass_back(output / channels, output % channels,
                       [](T* total, T amount) { atomicAdd(total, amount); });
  }
}

}  // namespace

template <typename T>
void pool(Cuda cuda, Pooling<T> pooling) {
  launch(cuda, pool_kernel<T>, pooling.shape.bins() * kThreadsPerBin, pooling);
}

template void pool(Cuda, Pooling<float>);
template void pool(Cuda, Pooling<double>);

template <typename T>
void pool_backward(Cuda cuda, PoolingGradient<T> gradient) {
  launch(cuda, pool_backward_kernel<T>, gradient.shape.bins() * gradient.shape.channels, gradient);
}

template void pool_backward(Cuda, PoolingGradient<float>);
template void pool_backward(Cuda, PoolingGradient<double>);

}  // namespace iats_d2
