#include <format>
#include <random>

#include "engine/diff/model_diff.h"
#include "engine/questions/lineage.h"
#include "engine/tensorflow/text_forms.h"
#include "tests/engine/support/scenario.h"
#include "tests/support/catch.h"

namespace phasor::testing {
namespace {

/// A function of `a` and `b` whose body is one op on one of them. Text attributes are in base64.
struct Implementation {
  std::string name;
  std::string op;
  std::string label;
  std::string device;
  std::string argument = "a";
  std::string other_attr = "note";
};

const std::string kLabel = "b25l";
const std::string kOtherLabel = "dHdv";
const std::string kCpu = "Q1BV";
const std::string kGpu = "R1BV";

void Implement(Engine& engine, const Implementation& f) {
  std::string attrs = std::format(R"("{}": {{"s": ""}})", f.other_attr);
  if (!f.label.empty()) attrs += std::format(R"(, "api_implements": {{"s": "{}"}})", f.label);
  if (!f.device.empty())
    attrs += std::format(R"(, "api_preferred_device": {{"s": "{}"}})", f.device);
  const std::string json = std::format(
      R"({{"signature": {{"name": "{}",
                          "inputArg": [{{"name": "a", "type": 1}}, {{"name": "b", "type": 1}}],
                          "outputArg": [{{"name": "y", "type": 1}}]}},
           "nodeDef": [{{"name": "n", "op": "{}", "input": ["{}", "b"]}}],
           "ret": {{"y": "n:{}:0"}}, "attr": {{{}}}}})",
      f.name, f.op, f.argument, f.op.starts_with('f') ? "y" : "z", attrs);
  Batch batch;
  batch.PutFunction(OrRefuse(tf::FromJson(tf::Message::kFunctionDef, json)));
  OrRefuse(engine.Apply(batch.bytes()));
}

Scenario CallOfF(const std::vector<Implementation>& library) {
  Scenario s(
      "p = Placeholder; q = Placeholder; input p p:0; input q q:0; y = PartitionedCall(p, q) f=@f;"
      "other = Neg(p); output y y:0; output other other:0");
  for (const Implementation& function : library) Implement(s.engine, function);
  return s;
}

TEST_CASE("a call counts what TensorFlow may run in its place, and nothing else") {
  const Implementation called = {"f", "Add", kLabel, kGpu};
  const auto with = [&](const Implementation& other) {
    return CallOfF({called, other}).Fingerprint("y");
  };
  const std::string alone = CallOfF({{"f", "Add", "", kGpu}}).Fingerprint("y");
  CHECK(CallOfF({called}).Fingerprint("y") == alone);
  CHECK(with({"g", "Add", kLabel, kCpu}) == alone);
  CHECK(with({"g", "Sub", kOtherLabel, kCpu}) == alone);
  CHECK(with({"g", "Sub", kLabel, ""}) == alone);
  CHECK(with({"g", "Sub", kLabel, kCpu, "a", "forward_function_name"}) == alone);

  const std::string swapped = with({"g", "Sub", kLabel, kCpu});
  CHECK(swapped != alone);
  CHECK(swapped != with({"g", "Mul", kLabel, kCpu}));
  CHECK(swapped != with({"g", "Sub", kLabel, kGpu}));
  CHECK(
      swapped ==
      CallOfF({{"f", "Add", kOtherLabel, kGpu}, {"h", "Sub", kOtherLabel, kCpu}}).Fingerprint("y"));
}

TEST_CASE("an alternative counts inside a model too") {
  const Implementation called = {"f", "Add", kLabel, kGpu, "b"};
  Scenario before = CallOfF({called, {"g", "Sub", kLabel, kCpu}});
  Scenario after = CallOfF({called, {"g", "Mul", kLabel, kCpu}});
  const ModelDiff diff = DiffModels(before.engine, after.engine);
  CHECK(Spaced(diff.changed) == "y/implementation");
  CHECK(Spaced(diff.kept_outputs) == "@other");
  CHECK(GetFingerprint(before.engine, "n", Scheme::kSound) !=
        GetFingerprint(after.engine, "n", Scheme::kSound));
  CHECK(GetInputs(before.engine, "@y", true) == std::vector<std::string_view>{"p", "q"});
}

TEST_CASE("under random edits of alternatives, fingerprints equal a fresh engine's") {
  for (std::uint32_t seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const auto any = [&](const std::vector<std::string>& choices) {
      return choices[random() % choices.size()];
    };
    Scenario s = CallOfF({{"f", "Add", kLabel, kGpu}});
    for (int step = 0; step < 25; ++step) {
      const std::string name = any({"f", "f1", "f2", "f3"});
      if (name != "f" && random() % 5 == 0) {
        s.Try("undef " + name);
      } else {
        Implement(s.engine, {name, any({"Add", "Sub", "Add", "f", "f2", "f3"}),
                             any({"", kLabel, kLabel, kOtherLabel}), any({"", kCpu, kGpu})});
      }
      if (random() % 5 == 0) s.Restart();
      if (random() % 3 == 0) continue;
      CAPTURE(seed, step);
      Engine fresh = FreshCopy(s.engine);
      REQUIRE(GetFingerprint(s.engine, "y", Scheme::kSound) ==
              GetFingerprint(fresh, "y", Scheme::kSound));
    }
  }
}

}  // namespace
}  // namespace phasor::testing
