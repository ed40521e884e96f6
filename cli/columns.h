// The columns that a transform_fn's inputs belong to.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/answer.h"

namespace phasor::cli {

class Columns {
 public:
  Columns() = default;
  explicit Columns(capnp::List<rpc::NamesEntry>::Reader columns);

  bool empty() const { return by_input_.empty(); }
  /// Empty if it is of none.
  std::string_view Of(std::string_view input) const;
  /// An item for each column, as "fare (inputs_9, inputs_10)", and for each other input.
  std::vector<Text> Group(std::span<const std::string_view> inputs) const;

 private:
  std::map<std::string, std::string, std::less<>> by_input_;
};

}  // namespace phasor::cli
