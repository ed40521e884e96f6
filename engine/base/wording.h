// Pieces of error messages.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace phasor {

/// "a -> b -> c", with the middle of a long path left out.
std::string JoinPath(std::span<const std::string> names);

/// Picks the name that a mistyped one most likely meant.
class Suggester {
 public:
  explicit Suggester(std::string_view typed);

  /// The name must outlive the suggester.
  void Consider(std::string_view name);

  /// "; did you mean 'name'?", or `otherwise` if no name was close.
  std::string Hint(std::string_view otherwise) const;

 private:
  std::size_t Distance(std::string_view name);

  std::string_view typed_;
  std::string_view best_;
  /// A better name is closer than this.
  std::size_t limit_;
  std::vector<std::size_t> row_;
};

}  // namespace phasor
