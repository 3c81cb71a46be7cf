#include <ATen/Parallel.h>

#include "kernels.h"

namespace iats_d2 {
namespace {

constexpr int64_t kRegionsPerThread = 1;
constexpr int64_t kChannelsPerThread = 16;  // a cache line of floats

}  // namespace

template <typename T>
void pool(Cpu, Pooling<T> pooling) {
  const int64_t bins_per_region = pooling.shape.rows * pooling.shape.columns;
  at::parallel_for(0, pooling.shape.regions, kRegionsPerThread, [=](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const Region region = pooling.region(index);
      for (int64_t bin = index * bins_per_region; bin < (index + 1) * bins_per_region; ++bin) {
        pooling.template pool_bin<1>(region, bin, 0);
      }
    }
  });
}

template void pool(Cpu, Pooling<float>);
template void pool(Cpu, Pooling<double>);

// Regions overlap, so threads share out channels: no two write to one place, and sums repeat.
template <typename T>
void pool_backward(Cpu, PoolingGradient<T> gradient) {
  at::parallel_for(0, gradient.shape.channels, kChannelsPerThread, [=](int64_t begin, int64_t end) {
    for (int64_t bin = 0; bin < gradient.shape.bins(); ++bin) {
      for (int64_t channel = begin; channel < end; ++channel) {
        gradient.pass_back(bin, channel, [](T* total, T amount) { *total += amount; });
      }
    }
  });
}

template void pool_backward(Cpu, PoolingGradient<float>);
template void pool_backward(Cpu, PoolingGradient<double>);

}  // namespace iats_d2
