// torch.ops.iats_d2: checks tensors and hands their memory to the kernels of their device.
//
// The operators widen half-precision inputs themselves, so they need no rule for autocast.
#define TORCH_ASSERT_ONLY_METHOD_OPERATORS
#include <ATen/Context.h>
#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <torch/library.h>

#include <limits>
#include <tuple>

#include "cpu/kernels.h"

#ifdef WITH_CUDA
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

#include "cuda/kernels.h"
#endif

namespace iats_d2 {
namespace {

using at::Tensor;

constexpr auto kChannelsLast = at::MemoryFormat::ChannelsLast;

// Calls `run` with the argument that selects the kernels for the tensor's device.
template <typename Function>
void on_device_of(const Tensor& tensor, Function run) {
  if (tensor.is_cpu()) return run(Cpu{});
#ifdef WITH_CUDA
  const c10::cuda::CUDAGuard guard(tensor.device());
  run(Cuda{c10::cuda::getCurrentCUDAStream().stream()});
#else
  TORCH_CHECK(false, "iats_d2 was built without CUDA. Install the CUDA toolkit and build it again");
#endif
}

void check_floating(const char* name, const Tensor& tensor) {
  TORCH_CHECK_TYPE(tensor.is_floating_point(), name, " must be floating point, got ",
                   tensor.scalar_type());
}

void check_rows(const char* name, const Tensor& tensor, int64_t numbers) {
  TORCH_CHECK_VALUE(tensor.dim() == 2 && tensor.size(1) == numbers, name, " must have shape [N, ",
                    numbers, "], got ", tensor.sizes());
  check_floating(name, tensor);
}

void check_same_device(const char* names, const Tensor& a, const Tensor& b) {
  TORCH_CHECK_VALUE(a.device() == b.device(), names, " must be on one device, got ", a.device(),
                    " and ", b.device());
}

void check_threshold(const char* name, double threshold) {
  TORCH_CHECK_VALUE(threshold >= 0 && threshold <= 1, name, " must be from 0 to 1, got ",
                    threshold);
}

void check_max_angle(double max_angle) {
  TORCH_CHECK_VALUE(max_angle >= 0, "max_angle must be at least 0, got ", max_angle);
}

at::ScalarType widened(const Tensor& tensor) {
  return tensor.scalar_type() == at::kDouble ? at::kDouble : at::kFloat;
}

Tensor as_kernel_rows(const Tensor& rows) { return rows.to(at::kDouble).contiguous(); }

Tensor as_kernel_maps(const Tensor& maps) {
  return maps.to(widened(maps)).contiguous(kChannelsLast);
}

// An array of Box on the device of the numbers, in memory from PyTorch's allocator.
class PreparedBoxes {
 public:
  explicit PreparedBoxes(const Tensor& boxes)
      : bytes_(at::empty({boxes.size(0), sizeof(Box)}, boxes.options().dtype(at::kByte))) {
    const Tensor numbers = as_kernel_rows(boxes);
    on_device_of(boxes, [&](auto device) {
      prepare_boxes(device, numbers.const_data_ptr<double>(), size(), data());
    });
  }

  Box* data() const { return static_cast<Box*>(bytes_.data_ptr()); }
  int64_t size() const { return bytes_.size(0); }

 private:
  Tensor bytes_;
};

Tensor rotated_iou(const Tensor& a, const Tensor& b, double max_angle) {
  check_rows("a", a, kBoxNumbers);
  check_rows("b", b, kBoxNumbers);
  check_same_device("a and b", a, b);
  check_max_angle(max_angle);

  const PreparedBoxes rows(a), columns(b);
  const auto dtype = c10::promoteTypes(widened(a), widened(b));
  Tensor ious = at::empty({rows.size(), columns.size()}, a.options().dtype(dtype));
  AT_DISPATCH_FLOATING_TYPES(dtype, "rotated_iou", [&] {
    scalar_t* output = ious.data_ptr<scalar_t>();
    on_device_of(ious, [&](auto device) {
      fill_ious(device, rows.data(), rows.size(), columns.data(), columns.size(), max_angle,
                output);
    });
  });
  return ious;
}

Tensor inclined_nms(const Tensor& boxes, const Tensor& scores, double iou_threshold,
                    double aligned_iou_threshold, double max_angle) {
  check_rows("boxes", boxes, kBoxNumbers);
  TORCH_CHECK_VALUE(scores.dim() == 1 && scores.size(0) == boxes.size(0),
                    "scores must have one number for each box, got scores ", scores.sizes(),
                    " and boxes ", boxes.sizes());
  check_same_device("boxes and scores", boxes, scores);
  check_threshold("iou_threshold", iou_threshold);
  check_threshold("aligned_iou_threshold", aligned_iou_threshold);
  check_max_angle(max_angle);

  const Tensor order = scores.argsort(/*stable=*/true, /*dim=*/0, /*descending=*/true);
  const PreparedBoxes ranked(boxes.index_select(0, order));
  const SuppressionRule rule{iou_threshold, aligned_iou_threshold, max_angle};
  const Tensor kept = at::empty({ranked.size()}, boxes.options().dtype(at::kBool)).fill_(true);
  on_device_of(boxes, [&](auto device) {
    suppress(device, ranked.data(), ranked.size(), rule, kept.data_ptr<bool>());
  });
  return order.masked_select(kept);
}

// Returns the maxima and the cell that each came from.
std::tuple<Tensor, Tensor> rotated_roi_pool(const Tensor& input, const Tensor& rois, int64_t rows,
                                            int64_t columns, double spatial_scale) {
  TORCH_CHECK_VALUE(input.dim() == 4, "input must have shape [N, C, H, W], got ", input.sizes());
  check_floating("input", input);
  check_rows("rois", rois, kRoiNumbers);
  check_same_device("input and rois", input, rois);
  TORCH_CHECK_VALUE(rows > 0 && columns > 0, "output_size must be positive, got [", rows, ", ",
                    columns, "]");
  TORCH_CHECK_VALUE(spatial_scale > 0 && isfinite(spatial_scale),
                    "spatial_scale must be positive and finite, got ", spatial_scale);
  const PoolShape shape{
      input.size(0), input.size(1), input.size(2), input.size(3), rois.size(0), rows, columns};
  TORCH_CHECK_VALUE(shape.cells() <= std::numeric_limits<CellIndex>::max(),
                    "input must have N * H * W under 2^31, got ", input.sizes());

  const Tensor maps = as_kernel_maps(input), numbers = as_kernel_rows(rois);
  const Tensor pooled =
      at::empty({shape.regions, shape.channels, rows, columns}, maps.options(), kChannelsLast);
  const Tensor winners = at::empty(pooled.sizes(), maps.options().dtype(at::kInt), kChannelsLast);
  AT_DISPATCH_FLOATING_TYPES(maps.scalar_type(), "rotated_roi_pool", [&] {
    const Pooling<scalar_t> pooling{shape,
                                    spatial_scale,
                                    maps.const_data_ptr<scalar_t>(),
                                    numbers.const_data_ptr<double>(),
                                    pooled.data_ptr<scalar_t>(),
                                    winners.data_ptr<CellIndex>()};
    on_device_of(maps, [&](auto device) { pool(device, pooling); });
  });
  return {pooled.to(input.scalar_type()), winners};
}

Tensor rotated_roi_pool_backward(const Tensor& grad, const Tensor& winners, int64_t images,
                                 int64_t height, int64_t width) {
  TORCH_CHECK_VALUE(grad.dim() == 4 && grad.sizes() == winners.sizes(),
                    "grad and winners must share a shape [K, C, rows, columns], got ", grad.sizes(),
                    " and ", winners.sizes());
  check_same_device("grad and winners", grad, winners);
  if (grad.is_cuda()) at::globalContext().alertNotDeterministic("rotated_roi_pool_backward");

  const PoolShape shape{
      images, grad.size(1), height, width, grad.size(0), grad.size(2), grad.size(3)};
  const Tensor grad_pooled = as_kernel_maps(grad), cells = winners.contiguous(kChannelsLast);
  const Tensor grad_input =
      at::empty({images, shape.channels, height, width}, grad_pooled.options(), kChannelsLast)
          .zero_();
  AT_DISPATCH_FLOATING_TYPES(grad_pooled.scalar_type(), "rotated_roi_pool_backward", [&] {
    const PoolingGradient<scalar_t> gradient{shape, grad_pooled.const_data_ptr<scalar_t>(),
                                             cells.const_data_ptr<CellIndex>(),
                                             grad_input.data_ptr<scalar_t>()};
    on_device_of(grad, [&](auto device) { pool_backward(device, gradient); });
  });
  return grad_input.to(grad.scalar_type());
}

void implement(torch::Library& library) {
  library.impl("rotated_iou", TORCH_FN(rotated_iou));
  library.impl("inclined_nms", TORCH_FN(inclined_nms));
  library.impl("rotated_roi_pool", TORCH_FN(rotated_roi_pool));
  library.impl("_rotated_roi_pool_backward", TORCH_FN(rotated_roi_pool_backward));
}

}  // namespace

TORCH_LIBRARY(iats_d2, library) {
  library.def("rotated_iou(Tensor a, Tensor b, float max_angle) -> Tensor");
  library.def(
      "inclined_nms(Tensor boxes, Tensor scores, float iou_threshold, "
      "float aligned_iou_threshold, float max_angle) -> Tensor");
  library.def(
      "rotated_roi_pool(Tensor input, Tensor rois, int rows, int columns, float spatial_scale) "
      "-> (Tensor pooled, Tensor winners)");
  library.def(
      "_rotated_roi_pool_backward(Tensor grad, Tensor winners, SymInt images, SymInt height, "
      "SymInt width) -> Tensor");
}

TORCH_LIBRARY_IMPL(iats_d2, CPU, library) { implement(library); }
TORCH_LIBRARY_IMPL(iats_d2, CUDA, library) { implement(library); }

}  // namespace iats_d2
