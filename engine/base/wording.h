// Pieces of error messages.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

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

  /// Considers the names that one slip of the finger would turn into the typed one, if `find` gives
  /// them back. It gives nothing for a name that does not exist. Costs a few thousand look-ups at
  /// most, however many names there are.
  void ConsiderSlips(const std::function<std::string_view(std::string_view)>& find);

  bool found() const { return !best_.empty(); }

 private:
  std::string_view typed_;
  std::string_view best_;
  /// A better name takes fewer edits than this.
  std::size_t limit_;
};

}  // namespace phasor
