#include "cli/batches.h"

#include <utility>

namespace phasor::cli {

void MergeEntries(json::object& answer, json::object more) {
  for (auto& member : more) {
    if (!member.value().is_object()) continue;
    json::object& entries = answer.at(member.key()).as_object();
    for (auto& entry : member.value().get_object()) entries[entry.key()] = std::move(entry.value());
  }
}

}  // namespace phasor::cli
