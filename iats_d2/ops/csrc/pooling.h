// Max pooling over the bins of a rotated region, and its gradient. All maps are channels-last.
// The cell in row r and column c covers [c, c + 1) x [r, r + 1), as in Detectron2.
#pragma once

#include "geometry.h"

namespace iats_d2 {

constexpr int kRoiNumbers = 1 + kBoxNumbers;  // the batch index, then the box

// A cell's position among all of the batch's. 32 bits let the channel loop vectorise.
using CellIndex = int32_t;
constexpr CellIndex kNoCell = -1;

struct PoolShape {
  int64_t images, channels, height, width;  // of the input
  int64_t regions, rows, columns;           // of the output

  IATS_HOST_DEVICE int64_t cells() const { return images * height * width; }
  IATS_HOST_DEVICE int64_t bins() const { return regions * rows * columns; }
};

// A region of interest, in cells.
class Region {
 public:
  IATS_HOST_DEVICE Region(const double* roi, double scale, const PoolShape& shape)
      : shape_(shape),
        image_(roi[0] >= 0 && roi[0] < shape.images && is_well_formed(roi + 1)
                   ? static_cast<int64_t>(roi[0])
                   : kNoImage),
        centre_{roi[1] * scale, roi[2] * scale},
        size_{roi[3] * scale, roi[4] * scale},
        rotation_(Rotation::by_degrees(roi[5])) {}

  // Visits the cell under the bin's centre and every cell whose centre is in the bin.
  template <typename Visitor>
  IATS_HOST_DEVICE void for_each_cell(int64_t row, int64_t column, Visitor visit) const {
    if (image_ == kNoImage) return;
    const Vector bin_size{size_.x / shape_.columns, size_.y / shape_.rows};
    const Vector from_corner{(column + 0.5) * bin_size.x, (row + 0.5) * bin_size.y};
    const Vector middle = centre_ + rotation_.apply(from_corner - size_ * 0.5);
    const Vector reach = rotation_.reach(bin_size * 0.5);
    const int64_t left = cut(middle.x - reach.x, shape_.width);
    const int64_t right = cut(middle.x + reach.x + 1, shape_.width);
    const int64_t top = cut(middle.y - reach.y, shape_.height);
    const int64_t bottom = cut(middle.y + reach.y + 1, shape_.height);
    for (int64_t y = top; y < bottom; ++y) {
      for (int64_t x = left; x < right; ++x) {
        if (is_in_square(middle, x, y) || is_in_square(in_bins({x + 0.5, y + 0.5}), column, row)) {
          visit(static_cast<CellIndex>((image_ * shape_.height + y) * shape_.width + x));
        }
      }
    }
  }

 private:
  static constexpr int64_t kNoImage = -1;

  // Clamps before converting: an out-of-range double has no defined integer.
  IATS_HOST_DEVICE static int64_t cut(double position, int64_t length) {
    return static_cast<int64_t>(clamp(position, 0, static_cast<double>(length)));
  }

  IATS_HOST_DEVICE static bool is_in_square(Vector point, int64_t x, int64_t y) {
    return point.x >= x && point.x < x + 1 && point.y >= y && point.y < y + 1;
  }

  // The same for every bin, so that rounding cannot lose a cell between two neighbours.
  IATS_HOST_DEVICE Vector in_bins(Vector point) const {
    const Vector from_corner = rotation_.inverse().apply(point - centre_) + size_ * 0.5;
    return {from_corner.x * shape_.columns / size_.x, from_corner.y * shape_.rows / size_.y};
  }

  PoolShape shape_;
  int64_t image_;
  Vector centre_, size_;
  Rotation rotation_;
};

template <typename T>
struct Pooling {
  PoolShape shape;
  double spatial_scale;
  const T* input;
  const double* rois;
  T* pooled;
  CellIndex* winners;

  IATS_HOST_DEVICE Region region(int64_t index) const {
    return {rois + index * kRoiNumbers, spatial_scale, shape};
  }

  // Fills every `kStep`th channel of a bin, from `first_channel`. Bins are numbered across regions.
  template <int kStep>
  IATS_HOST_DEVICE void pool_bin(const Region& region, int64_t bin, int64_t first_channel) const {
    const int64_t channels = shape.channels;
    T* best = pooled + bin * channels;
    CellIndex* winner = winners + bin * channels;
    for (int64_t c = first_channel; c < channels; c += kStep) {
      best[c] = 0;
      winner[c] = kNoCell;
    }
    const int64_t row = bin / shape.columns % shape.rows, column = bin % shape.columns;
    region.for_each_cell(row, column, [&](CellIndex cell) {
      const T* values = input + cell * channels;
      for (int64_t c = first_channel; c < channels; c += kStep) {
        const T value = values[c], best_so_far = best[c];
        const CellIndex winner_so_far = winner[c];
        // NaN wins, as in max_pool2d, so that a diverged network is not hidden.
        const bool wins = (winner_so_far == kNoCell) | (value > best_so_far) | (value != value);
        best[c] = wins ? value : best_so_far;
        winner[c] = wins ? cell : winner_so_far;
      }
    });
  }
};

template <typename T>
struct PoolingGradient {
  PoolShape shape;
  const T* grad_pooled;
  const CellIndex* winners;
  T* grad_input;  // starts at zero

  // Calls add(address, amount) to hand one output's gradient to the cell that won it.
  template <typename Adder>
  IATS_HOST_DEVICE void pass_back(int64_t bin, int64_t channel, Adder add) const {
    const int64_t output = bin * shape.channels + channel;
    const int64_t cell = winners[output];
    if (cell >= 0 && cell < shape.cells()) {
      add(grad_input + cell * shape.channels + channel, grad_pooled[output]);
    }
  }
};

}  // namespace iats_d2
