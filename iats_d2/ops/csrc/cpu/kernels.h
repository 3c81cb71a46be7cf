// The CPU kernels. cuda/kernels.h declares the same functions; the first argument picks the set.
#pragma once

#include "../overlap.h"
#include "../pooling.h"

namespace iats_d2 {

struct Cpu {};

void prepare_boxes(Cpu, const double* numbers, int64_t count, Box* boxes);

template <typename T>
void fill_ious(Cpu, const Box* a, int64_t rows, const Box* b, int64_t columns, double max_angle,
               T* ious);

// `boxes` run from the strongest to the weakest, and `kept` starts all true.
void suppress(Cpu, const Box* boxes, int64_t count, SuppressionRule rule, bool* kept);

template <typename T>
void pool(Cpu, Pooling<T> pooling);

template <typename T>
void pool_backward(Cpu, PoolingGradient<T> gradient);

}  // namespace iats_d2
