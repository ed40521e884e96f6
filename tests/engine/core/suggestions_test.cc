// The names that a refusal suggests, and what finding them costs.

#include <set>
#include <string>

#include "engine/base/wording.h"
#include "tests/support/catch.h"

namespace phasor {
namespace {

TEST_CASE("a slip is found by a bounded number of look-ups") {
  const std::set<std::string, std::less<>> names = {"dense_3/BiasAdd", std::string(200, 'x')};
  const auto hint = [&names](std::string_view typed) {
    std::size_t look_ups = 0;
    Suggester suggester(typed);
    suggester.ConsiderTypos([&](std::string_view name) {
      ++look_ups;
      const auto found = names.find(name);
      return found != names.end() ? std::string_view(*found) : std::string_view();
    });
    CHECK(look_ups < 5000);
    return suggester.Hint("none");
  };
  for (const char* typed :
       {"dense_3/BiasAd", "dense_3/BiasAddd", "dense_4/BiasAdd", "dense3/BiasAdd",
        "desne_3/BiasAdd", "dense_3/biasAdd", "dense_3/BiasAdd_12"}) {
    CHECK(hint(typed) == "; did you mean 'dense_3/BiasAdd'?");
  }
  CHECK(hint(std::string(200, 'y')) == "none");
  CHECK(hint(std::string(60'000, 'x')) == "none");
}

TEST_CASE("the closest name wins, and a scope may be left out") {
  const auto hint = [](std::string_view typed) {
    Suggester suggester(typed);
    for (const char* name : {"scaled_12", "scaled", "SCALE", "head/logits"})
      suggester.Consider(name);
    return suggester.Hint("none");
  };
  CHECK(hint("scaled_1") == "; did you mean 'scaled_12'?");
  CHECK(hint("scale") == "; did you mean 'SCALE'?");
  CHECK(hint("logits") == "; did you mean 'head/logits'?");
  CHECK(hint("weights") == "none");
}

}  // namespace
}  // namespace phasor
