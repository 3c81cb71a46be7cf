// How much two rotated boxes overlap, and when one suppresses the other.
#pragma once

#include "geometry.h"

namespace iats_d2 {

// A box with all that a comparison needs worked out once.
struct Box {
  Vector centre;
  Vector reach;
  Vector half_size;
  Rotation rotation;
  double axis;  // degrees in [0, 180]

  IATS_HOST_DEVICE static Box from_numbers(const double* box) {
    if (!is_well_formed(box)) return {};  // A box with no area overlaps nothing.
    const double remainder = fmod(box[4], 180.0);
    const double axis = remainder < 0 ? remainder + 180 : remainder;
    const Rotation rotation = Rotation::by_degrees(axis);
    const Vector half_size{box[2] / 2, box[3] / 2};
    return {{box[0], box[1]}, rotation.reach(half_size), half_size, rotation, axis};
  }

  IATS_HOST_DEVICE double area() const { return 4 * half_size.x * half_size.y; }
};

// Whether the upright boxes around the two are disjoint, which settles nearly every pair.
IATS_HOST_DEVICE bool are_distant(const Box& a, const Box& b) {
  const Vector offset = a.centre - b.centre;
  const Vector reach = a.reach + b.reach;
  // One branch that is easy to predict, where || would make two that are not.
  return greater(fabs(offset.x) - reach.x, fabs(offset.y) - reach.y) >= 0;
}

IATS_HOST_DEVICE bool are_aligned(const Box& a, const Box& b, double max_angle) {
  const double gap = fabs(a.axis - b.axis);
  return lesser(gap, 180 - gap) <= max_angle;
}

// The mean of clamp(x, -limit, limit) as x runs evenly between two values.
IATS_HOST_DEVICE double mean_clamped(double from, double to, double limit) {
  const double low = lesser(from, to), high = greater(from, to);
  const double first = clamp(low, -limit, limit), last = clamp(high, -limit, limit);
  const double below = greater(lesser(high, -limit) - low, 0);
  const double above = greater(high - greater(low, limit), 0);
  const double inside = last - first;
  const double length = below + inside + above;
  return length > 0 ? (inside * (first + last) / 2 + limit * (above - below)) / length : first;
}

// One box in the frame of another, the window, which is upright there and centred on the origin.
class WindowView {
 public:
  IATS_HOST_DEVICE WindowView(const Box& window, const Box& box)
      : window_(window.half_size),
        half_size_(box.half_size),
        centre_(window.rotation.inverse().apply(box.centre - window.centre)),
        rotation_(box.rotation.then(window.rotation.inverse())) {}

  // The area that the window shares with the upright box around the other.
  IATS_HOST_DEVICE double overlap_bound() const {
    const Vector reach = rotation_.reach(half_size_);
    const Vector size = clamped(centre_ + reach) - clamped(centre_ - reach);
    return size.x * size.y;
  }

  // Clamping the box's outline into the window gives a curve that encloses just the overlap, whose
  // area is then the integral of x dy. Unlike a list of crossing points, this is continuous in the
  // corners, so shared and nearly parallel edges need no tolerance.
  IATS_HOST_DEVICE double overlap() const {
    const Vector falling = rotation_.apply(half_size_);
    const Vector rising = rotation_.apply({half_size_.x, -half_size_.y});
    return edge_integral(centre_ + rising, centre_ + falling) +
           edge_integral(centre_ + falling, centre_ - rising) +
           edge_integral(centre_ - rising, centre_ - falling) +
           edge_integral(centre_ - falling, centre_ + rising);
  }

 private:
  IATS_HOST_DEVICE Vector clamped(Vector point) const {
    return {clamp(point.x, -window_.x, window_.x), clamp(point.y, -window_.y, window_.y)};
  }

  IATS_HOST_DEVICE double edge_integral(Vector from, Vector to) const {
    const double first_y = clamped(from).y, last_y = clamped(to).y;
    if (first_y == last_y) return 0;
    const Vector edge = to - from;
    const double first_x = from.x + edge.x * ((first_y - from.y) / edge.y);
    const double last_x = from.x + edge.x * ((last_y - from.y) / edge.y);
    return (last_y - first_y) * mean_clamped(first_x, last_x, window_.x);
  }

  Vector window_, half_size_, centre_;
  Rotation rotation_;
};

// The IoU if it is above `threshold`, and otherwise 0. The bounds spare most pairs the clipping.
IATS_HOST_DEVICE double iou_above(const Box& a, const Box& b, double threshold) {
  const double areas = a.area() + b.area();
  const double needed = areas * threshold / (1 + threshold);
  const double smaller_area = lesser(a.area(), b.area());
  if (smaller_area <= needed) return 0;
  const WindowView view(a, b);
  if (view.overlap_bound() <= needed || WindowView(b, a).overlap_bound() <= needed) return 0;
  const double overlap = clamp(view.overlap(), 0, smaller_area);
  const double iou = overlap / (areas - overlap);
  return iou > threshold ? iou : 0;
}

IATS_HOST_DEVICE double aligned_iou(const Box& a, const Box& b, double max_angle) {
  return are_distant(a, b) || !are_aligned(a, b, max_angle) ? 0 : iou_above(a, b, 0);
}

struct SuppressionRule {
  double iou_threshold, aligned_iou_threshold, max_angle;

  IATS_HOST_DEVICE bool suppresses(const Box& stronger, const Box& weaker) const {
    if (are_distant(stronger, weaker)) return false;
    const double threshold = are_aligned(stronger, weaker, max_angle)
                                 ? lesser(iou_threshold, aligned_iou_threshold)
                                 : iou_threshold;
    return iou_above(stronger, weaker, threshold) > 0;
  }
};

}  // namespace iats_d2
