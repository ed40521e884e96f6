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

  /// Considers each existing name that is one typo away from the typed one. `find` returns the
  /// stored name, or empty if there is none. Costs a few thousand look-ups at most, however many
  /// names there are.
  void ConsiderTypos(const std::function<std::string_view(std::string_view)>& find);

  bool found() const { return !best_.empty(); }

 private:
  std::string_view typed_;
  std::string_view best_;
  /// A name must be within a smaller edit distance than this to become the best.
  std::size_t limit_;
};

}  // namespace phasor
