// The parts of the client that turn bytes into values and back. tests/e2e drives the commands.
#include <bit>
#include <cmath>
#include <random>

#include "cli/terminal/text.h"
#include "protocol/client/failure.h"
#include "protocol/client/json/text.h"
#include "protocol/client/words.h"
#include "tests/support/catch.h"

namespace phasor {
namespace {

using cli::Text;

std::string Complaint(client::JsonParser& parser, std::string_view text) {
  try {
    parser.Parse(text, client::kBadEdit);
  } catch (const client::Failure& failure) {
    return failure.what();
  }
  return "accepted";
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
  CHECK(client::DidYouMean("raedy", known) == "; did you mean 'ready'?");
  CHECK(client::DidYouMean("finger", known) == "; did you mean 'fingerprint'?");
  CHECK(client::DidYouMean("launch", known, "; no") == "; no");
}

TEST_CASE("every double survives being written and read") {
  std::mt19937_64 random(1);
  client::JsonParser parser;
  for (int i = 0; i < 20'000; ++i) {
    const auto number = std::bit_cast<double>(random());
    if (!std::isfinite(number)) continue;
    const std::string text = client::JsonText(number);
    REQUIRE(parser.Parse(text, client::kBadEdit).as_double() == number);
    REQUIRE(parser.Parse("[" + text + "]", client::kBadEdit).at(0).as_double() == number);
  }
}

TEST_CASE("the parser says where, and is as good as new after a failure") {
  client::JsonParser parser;
  CHECK(Complaint(parser, R"({"a": {"b": 1, "\u0062": 2}})") ==
        "column 27: the key 'b' appears twice in one object");
  CHECK(Complaint(parser, "{\"a\": [1,\n  ]}") ==
        "line 2, column 3: not valid JSON; remove the comma before the closing bracket");
  CHECK(Complaint(parser, "1e999").ends_with("a number is out of range"));
  CHECK(Complaint(parser, R"({"a": {"a": 1}, "b": {"a": 2}})") == "accepted");
}

}  // namespace
}  // namespace phasor
