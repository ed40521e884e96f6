// The parts of the client that turn bytes into values and back. tests/e2e drives the commands.
#include <bit>
#include <cmath>
#include <random>

#include "cli/terminal/text.h"
#include "tests/support/catch.h"
#include "text/json.h"
#include "text/words.h"

namespace phasor {
namespace {

using cli::Text;

std::string Complaint(JsonParser& parser, std::string_view text) {
  const auto parsed = parser.Parse(text);
  return parsed ? "accepted" : parsed.error().message;
}

TEST_CASE("text escapes what could drive a terminal, and keeps the rest") {
  CHECK(Text("a\x1b[0m\n\x7f").Render(true) == R"(a\x1b[0m\x0a\x7f)");
  CHECK(Text("\xc2\x9b \xff \xe2\x80").Render(true) == R"(\u009b \xff \xe2\x80)");
  CHECK(Text("âge").Render(true) == "âge");
  CHECK(cli::PrintableJson("\"\xc2\x9b\xffé\"") == R"("\u009b\ufffdé")");
}

TEST_CASE("width counts columns, not bytes or styles") {
  const Text text = "é " + cli::Bold("年齢") + "!";
  CHECK(text.width() == 7);
  CHECK(text.Render(false) == "é 年齢!");
  CHECK(text.Render(true) == "é \x1b[1m年齢\x1b[0m!");
}

TEST_CASE("numbers read well") {
  CHECK(cli::Count(1, "node") == "1 node");
  CHECK(cli::Count(1'234'567, "node") == "1,234,567 nodes");
  CHECK(cli::Grouped(100'000) == "100,000");
  CHECK(cli::ByteSize(1'500'000) == "1.5 MB");
}

TEST_CASE("a suggestion is made only when it is close") {
  const std::vector<std::string_view> known = {"ready", "reset", "fingerprint"};
  CHECK(DidYouMean("raedy", known) == "; did you mean 'ready'?");
  CHECK(DidYouMean("finger", known) == "; did you mean 'fingerprint'?");
  CHECK(DidYouMean("launch", known, "; no") == "; no");
}

TEST_CASE("every double survives being written and read") {
  std::mt19937_64 random(1);
  JsonParser parser;
  for (int i = 0; i < 20'000; ++i) {
    const auto number = std::bit_cast<double>(random());
    if (!std::isfinite(number)) continue;
    const std::string text = JsonText(number);
    REQUIRE(parser.Parse(text).value().as_double() == number);
    REQUIRE(parser.Parse("[" + text + "]").value().at(0).as_double() == number);
  }
}

TEST_CASE("the parser says where, and is as good as new after a failure") {
  JsonParser parser;
  CHECK(Complaint(parser, R"({"a": {"b": 1, "\u0062": 2}})") ==
        "column 27: the key 'b' appears twice in one object");
  CHECK(Complaint(parser, "{\"a\": [1,\n  ]}") ==
        "line 2, column 3: not valid JSON; remove the comma before the closing bracket");
  CHECK(Complaint(parser, "1e999").ends_with("a number is out of range"));
  CHECK(Complaint(parser, R"({"a": {"a": 1}, "b": {"a": 2}})") == "accepted");
}

}  // namespace
}  // namespace phasor
