// Points, rotations and the five numbers of a box. On screen x runs right and y runs down.
//
// Geometry is in double precision whatever the tensors hold: single precision loses the overlap
// of thin, nearly parallel boxes.
#pragma once

#include "scalar.h"

namespace iats_d2 {

constexpr int kBoxNumbers = 5;  // cx, cy, w, h, degrees

struct Vector {
  double x, y;
};

IATS_HOST_DEVICE Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y}; }
IATS_HOST_DEVICE Vector operator-(Vector a, Vector b) { return {a.x - b.x, a.y - b.y}; }
IATS_HOST_DEVICE Vector operator*(Vector a, double scale) { return {a.x * scale, a.y * scale}; }

// Counter-clockwise on screen.
struct Rotation {
  double cosine, sine;

  IATS_HOST_DEVICE static Rotation by_degrees(double degrees) {
    constexpr double kRadiansPerDegree = 3.14159265358979323846 / 180;
    return {cos(degrees * kRadiansPerDegree), sin(degrees * kRadiansPerDegree)};
  }

  IATS_HOST_DEVICE Rotation inverse() const { return {cosine, -sine}; }

  IATS_HOST_DEVICE Rotation then(Rotation next) const {
    return {cosine * next.cosine - sine * next.sine, sine * next.cosine + cosine * next.sine};
  }

  IATS_HOST_DEVICE Vector apply(Vector v) const {
    return {cosine * v.x + sine * v.y, cosine * v.y - sine * v.x};
  }

  // Half the size of the upright box around a rectangle turned by this rotation.
  IATS_HOST_DEVICE Vector reach(Vector half_size) const {
    return {fabs(cosine) * half_size.x + fabs(sine) * half_size.y,
            fabs(sine) * half_size.x + fabs(cosine) * half_size.y};
  }
};

// Whether the numbers of a box are finite and its sides are not negative.
IATS_HOST_DEVICE bool is_well_formed(const double* box) {
  for (int i = 0; i < kBoxNumbers; ++i) {
    if (!isfinite(box[i])) return false;
  }
  return box[2] >= 0 && box[3] >= 0;
}

}  // namespace iats_d2
