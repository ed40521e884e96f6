#include "cli/columns.h"

#include "text/format.h"

namespace phasor::cli {

Columns::Columns(capnp::List<rpc::NamesEntry>::Reader columns) {
  for (const auto column : columns) {
    for (const std::string_view input : Strings(column.getValue())) {
      by_input_.emplace(input, ViewOf(column.getTarget()));
    }
  }
}

std::string_view Columns::Of(std::string_view input) const {
  const auto found = by_input_.find(input);
  return found == by_input_.end() ? std::string_view() : found->second;
}

std::vector<Text> Columns::Group(std::span<const std::string_view> inputs) const {
  std::vector<Text> items;
  std::map<std::string_view, std::vector<std::string_view>> by_column;
  for (const std::string_view input : inputs) {
    Of(input).empty() ? void(items.emplace_back(input)) : by_column[Of(input)].push_back(input);
  }
  for (const auto& [column, members] : by_column) {
    items.push_back(column + Dim(" (" + Join(members, ", ") + ")"));
  }
  return items;
}

}  // namespace phasor::cli
