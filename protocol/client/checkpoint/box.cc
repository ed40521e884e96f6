#include "protocol/client/checkpoint/box.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "text/format.h"

namespace phasor::client {
namespace {

constexpr std::int64_t kMaxElements = std::int64_t{1} << 54;
/// TensorFlow's own limit.
constexpr std::size_t kMaxRank = 254;

bool ParseInteger(std::string_view text, std::int64_t& value) {
  const char* end = std::to_address(text.end());
  const auto parsed = std::from_chars(std::to_address(text.begin()), end, value);
  return parsed.ec == std::errc() && parsed.ptr == end;
}

}  // namespace

bool IsValidShape(const Shape& shape) {
  std::int64_t elements = 1;
  for (const std::int64_t size : shape) {
    if (size < 0 || size > kMaxElements / elements) return false;
    elements *= std::max<std::int64_t>(size, 1);
  }
  return shape.size() <= kMaxRank;
}

Box WholeBox(const Shape& shape) {
  Box box;
  for (const std::int64_t size : shape) box.push_back({0, size});
  return box;
}

std::optional<Box> FitBox(Box box, const Shape& shape) {
  if (box.size() != shape.size()) return std::nullopt;
  for (auto [extent, size] : std::views::zip(box, shape)) {
    if (extent.length == Extent::kAll) extent.length = size;
    if (extent.start < 0 || extent.length < 0 || extent.length > size - extent.start) {
      return std::nullopt;
    }
  }
  return box;
}

std::optional<Box> ParseBox(std::string_view text, const Shape& shape) {
  if (text.empty()) return WholeBox(shape);
  const std::string sizes = Join(shape, " ") + " ";
  if (!text.starts_with(sizes)) return std::nullopt;
  Box box;
  for (const auto part : std::views::split(text.substr(sizes.size()), ':')) {
    const std::string_view written(part);
    Extent& extent = box.emplace_back();
    if (written == "-") continue;
    const std::size_t comma = written.find(',');
    if (comma == std::string_view::npos || !ParseInteger(written.substr(0, comma), extent.start) ||
        !ParseInteger(written.substr(comma + 1), extent.length)) {
      return std::nullopt;
    }
  }
  return FitBox(std::move(box), shape);
}

Shape ShapeOf(const Box& box) {
  return std::ranges::to<Shape>(box | std::views::transform(&Extent::length));
}

std::uint64_t CountElements(const Box& box) {
  std::uint64_t count = 1;
  for (const Extent& extent : box) count *= extent.length;
  return count;
}

SharedRuns::SharedRuns(const Box& source, const Box& target) : source_(&source), target_(&target) {
  for (std::size_t i = 0; i < source.size(); ++i) {
    const std::int64_t start = std::max(source[i].start, target[i].start);
    const std::int64_t end =
        std::min(source[i].start + source[i].length, target[i].start + target[i].length);
    if (end <= start) return;
    shared_.push_back({start, end - start});
    position_.push_back(start);
    if (source[i] != target[i]) outer_ = i;
  }
  length_ = 1;
  for (const Extent& extent : shared_ | std::views::drop(outer_)) length_ *= extent.length;
}

void SharedRuns::Next() {
  for (std::size_t i = outer_; i-- > 0; position_[i] = shared_[i].start) {
    if (++position_[i] < shared_[i].start + shared_[i].length) return;
  }
  length_ = 0;
}

std::uint64_t SharedRuns::OffsetIn(const Box& box) const {
  std::uint64_t offset = 0;
  for (std::size_t i = 0; i < box.size(); ++i) {
    offset = (offset * box[i].length) + (position_[i] - box[i].start);
  }
  return offset;
}

}  // namespace phasor::client
