// A rectangular part of a tensor, which TensorFlow calls a slice.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace phasor::client {

using Shape = std::vector<std::int64_t>;

struct Extent {
  /// As a length: all of the dimension.
  static constexpr std::int64_t kAll = -1;

  std::int64_t start = 0;
  std::int64_t length = kAll;

  bool operator==(const Extent&) const = default;
};

/// An extent for each dimension.
using Box = std::vector<Extent>;

/// False if a dimension is negative, or there are more elements than a file could hold.
bool IsValidShape(const Shape& shape);
Box WholeBox(const Shape& shape);
/// With each kAll written out, as the functions below need it. Nothing unless it fits in `shape`.
std::optional<Box> FitBox(Box box, const Shape& shape);
/// From RestoreV2's form, such as "8 3 0,4:-": a shape, then the extents. Empty stands for all.
std::optional<Box> ParseBox(std::string_view text, const Shape& shape);

Shape ShapeOf(const Box& box);
std::uint64_t CountElements(const Box& box);

/// Walks the elements that two boxes share, in row-major order, in runs that are unbroken in both.
class SharedRuns {
 public:
  /// Both must outlive this.
  SharedRuns(const Box& source, const Box& target);

  bool done() const { return length_ == 0; }
  /// In elements, as are the offsets of the present run in each box.
  std::uint64_t length() const { return length_; }
  std::uint64_t source_offset() const { return OffsetIn(*source_); }
  std::uint64_t target_offset() const { return OffsetIn(*target_); }
  void Next();

 private:
  std::uint64_t OffsetIn(const Box& box) const;

  const Box* source_;
  const Box* target_;
  Box shared_;
  /// The run's first element.
  std::vector<std::int64_t> position_;
  /// How many of the dimensions, from the first on, are stepped through.
  std::size_t outer_ = 0;
  std::uint64_t length_ = 0;
};

}  // namespace phasor::client
