#include "protocol/client/answer.h"

#include "protocol/client/transfer.h"

namespace phasor::client {

void AnyAnswer::Read(rpc::Names::Reader names, const PieceSink& sink) const {
  ReadNames(*connection_, names, sink);
}

std::vector<std::string> AnyAnswer::Read(rpc::Names::Reader names) const {
  std::vector<std::string> all;
  Read(names, [&all](std::span<const std::string_view> piece) {
    for (const std::string_view name : piece) all.emplace_back(name);
  });
  return all;
}

}  // namespace phasor::client
