#include <ATen/Parallel.h>

#include <algorithm>
#include <vector>

#include "kernels.h"

namespace iats_d2 {
namespace {

// With less work than this for each, a second thread costs more than it saves.
constexpr int64_t kBoxesPerThread = 1 << 13;
constexpr int64_t kPairsPerThread = 1 << 15;

constexpr int64_t kTileSize = 512;

}  // namespace

void prepare_boxes(Cpu, const double* numbers, int64_t count, Box* boxes) {
  at::parallel_for(0, count, kBoxesPerThread, [=](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) boxes[i] = Box::from_numbers(numbers + i * kBoxNumbers);
  });
}

template <typename T>
void fill_ious(Cpu, const Box* a, int64_t rows, const Box* b, int64_t columns, double max_angle,
               T* ious) {
  // Threads share out pairs rather than rows, as there may be one word and many anchors.
  at::parallel_for(0, rows * columns, kPairsPerThread, [=](int64_t begin, int64_t end) {
    for (int64_t row = begin / columns; row * columns < end; ++row) {
      const Box box = a[row];
      const int64_t row_start = row * columns, row_end = std::min(row_start + columns, end);
      for (int64_t pair = std::max(row_start, begin); pair < row_end; ++pair) {
        ious[pair] = static_cast<T>(aligned_iou(box, b[pair - row_start], max_angle));
      }
    }
  });
}

template void fill_ious(Cpu, const Box*, int64_t, const Box*, int64_t, double, float*);
template void fill_ious(Cpu, const Box*, int64_t, const Box*, int64_t, double, double*);

// A tile of boxes meets the earlier tiles' survivors in parallel, and then its own in order.
void suppress(Cpu, const Box* boxes, int64_t count, SuppressionRule rule, bool* kept) {
  std::vector<Box> survivors;
  const auto survives = [&](const Box box, int64_t first_rival) {
    return std::none_of(survivors.begin() + first_rival, survivors.end(),
                        [&](const Box& rival) { return rule.suppresses(rival, box); });
  };
  for (int64_t start = 0; start < count; start += kTileSize) {
    const int64_t stop = std::min(start + kTileSize, count);
    const int64_t earlier = survivors.size();
    at::parallel_for(start, stop, kPairsPerThread / (earlier + 1), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) kept[i] = survives(boxes[i], 0);
    });
    for (int64_t i = start; i < stop; ++i) {
      kept[i] = kept[i] && survives(boxes[i], earlier);
      if (kept[i]) survivors.push_back(boxes[i]);
    }
  }
}

}  // namespace iats_d2
