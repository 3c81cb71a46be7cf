#include "launch.cuh"

namespace iats_d2 {
namespace {

__global__ void prepare_kernel(int64_t count, const double* numbers, Box* boxes) {
  for (int64_t i = first_task(); i < count; i += task_stride()) {
    boxes[i] = Box::from_numbers(numbers + i * kBoxNumbers);
  }
}

template <typename T>
__global__ void iou_kernel(int64_t pairs, const Box* a, const Box* b, int64_t columns,
                           double max_angle, T* ious) {
  for (int64_t pair = first_task(); pair < pairs; pair += task_stride()) {
    ious[pair] = static_cast<T>(aligned_iou(a[pair / columns], b[pair % columns], max_angle));
  }
}

// One block, with a thread for each box of a tile. At each turn one box, whose fate is by then
// final, suppresses the weaker ones. The barrier shows those writes to the whole block.
__global__ void settle_tile_kernel(int64_t size, const Box* tile, SuppressionRule rule,
                                   bool* kept) {
  const int64_t own = threadIdx.x;
  for (int64_t turn = 0; turn < size; ++turn) {
    if (turn < own && own < size && kept[turn] && kept[own] &&
        rule.suppresses(tile[turn], tile[own])) {
      kept[own] = false;
    }
    __syncthreads();
  }
}

// A task for each pair of a box in a settled tile and a box after the tile. Threads may race to
// clear one flag, but all write the same value and none reads it.
__global__ void suppress_later_kernel(int64_t pairs, const Box* tile, int64_t size,
                                      SuppressionRule rule, bool* kept) {
  const int64_t later = pairs / size;
  for (int64_t pair = first_task(); pair < pairs; pair += task_stride()) {
    const int64_t stronger = pair / later, weaker = size + pair % later;
    if (kept[stronger] && rule.suppresses(tile[stronger], tile[weaker])) kept[weaker] = false;
  }
}

}  // namespace

void prepare_boxes(Cuda cuda, const double* numbers, int64_t count, Box* boxes) {
  launch(cuda, prepare_kernel, count, numbers, boxes);
}

template <typename T>
void fill_ious(Cuda cuda, const Box* a, int64_t rows, const Box* b, int64_t columns,
               double max_angle, T* ious) {
  launch(cuda, iou_kernel<T>, rows * columns, a, b, columns, max_angle, ious);
}

template void fill_ious(Cuda, const Box*, int64_t, const Box*, int64_t, double, float*);
template void fill_ious(Cuda, const Box*, int64_t, const Box*, int64_t, double, double*);

// Going tile by tile needs neither a matrix of all pairs nor a copy to the host.
void suppress(Cuda cuda, const Box* boxes, int64_t count, SuppressionRule rule, bool* kept) {
  for (int64_t start = 0; start < count; start += kBlockSize) {
    const int64_t size = std::min<int64_t>(kBlockSize, count - start);
    const int64_t later = count - start - size;
    launch(cuda, settle_tile_kernel, size, boxes + start, rule, kept + start);
    launch(cuda, suppress_later_kernel, size * later, boxes + start, size, rule, kept + start);
  }
}

}  // namespace iats_d2
