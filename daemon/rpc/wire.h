// Conversions between the engine's values and the schema's.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.h"
#include "engine/graph/signature.h"
#include "engine/questions/phases.h"
#include "protocol/answers.capnp.h"
#include "protocol/common.capnp.h"

namespace phasor {

using TextList = capnp::List<capnp::Text>;

inline std::string_view View(capnp::Text::Reader text) { return {text.begin(), text.size()}; }
inline std::string_view View(capnp::Data::Reader data) {
  return {data.asChars().begin(), data.size()};
}
inline std::string Copy(capnp::Text::Reader text) { return std::string(View(text)); }
std::vector<std::string> Copy(TextList::Reader texts);

inline capnp::Text::Reader AsText(const std::string& text) { return {text.c_str(), text.size()}; }
inline capnp::Data::Reader AsData(std::string_view bytes) {
  return {reinterpret_cast<const kj::byte*>(bytes.data()), bytes.size()};
}

Signature ReadSignature(rpc::Signature::Reader from);

// Each Fill() writes a value into a builder. A list's builder has the value's size already.

void Fill(rpc::Refusal::Builder to, const Error& error);
void Fill(rpc::Signature::Builder to, const Signature& signature);
void Fill(capnp::List<rpc::Job>::Builder to, const std::vector<Job>& jobs);
void Fill(capnp::List<rpc::TargetError>::Builder to, const std::vector<TargetError>& errors);

template <typename Strings>
void Fill(TextList::Builder to, const Strings& strings) {
  for (capnp::uint i = 0; const std::string_view text : strings) {
    text.copy(to.init(i++, text.size()).begin(), text.size());
  }
}

inline void Fill(rpc::BoolEntry::Builder to, bool value) { to.setValue(value); }
template <typename Strings>
void Fill(rpc::NamesEntry::Builder to, const Strings& names) {
  Fill(to.initValue(names.size()), names);
}
void Fill(rpc::TextEntry::Builder to, const std::optional<std::string>& text);
void Fill(rpc::JsonEntry::Builder to, const std::optional<std::string>& json);

template <typename Entry, typename Value>
void FillEntry(Entry entry, capnp::Text::Reader target, const Result<Value>& result) {
  entry.setTarget(target);
  if (result) {
    Fill(entry, *result);
  } else {
    Fill(entry.initRefusal(), result.error());
  }
}

/// Gives each target an entry, with `answer(target)` or its refusal. `check(result)` sees each
/// first, and may refuse the whole call.
template <typename Entries, typename Answer, typename Check>
void AnswerEach(TextList::Reader targets, Entries entries, const Answer& answer,
                const Check& check) {
  for (capnp::uint i = 0; const capnp::Text::Reader target : targets) {
    const auto result = Attempt([&] { return answer(View(target)); });
    check(result);
    FillEntry(entries[i++], target, result);
  }
}

template <typename Entries, typename Answer>
void AnswerEach(TextList::Reader targets, Entries entries, const Answer& answer) {
  AnswerEach(targets, entries, answer, [](const auto& /*result*/) {});
}

/// Replaces whatever a call's results hold with a refusal.
template <typename Context>
void RefuseCall(Context context, const Error& error) {
  Fill(context.initResults().initRefusal(), error);
}

}  // namespace phasor
