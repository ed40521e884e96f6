// What answers each of the schema's LongQuestions. They are defined in graph/, beside the methods
// that give the same answers in one message.
#pragma once

#include <span>
#include <string>

#include "daemon/rpc/answer_stream.h"

namespace phasor {

JsonAnswers DescribeSomeNodes(Engine& engine, std::span<const std::string> names);
JsonAnswers ListSomeInputs(bool precise, Engine& engine, std::span<const std::string> targets);
JsonAnswers ListSomeSources(bool data_only, Engine& engine, std::span<const std::string> nodes);

}  // namespace phasor
