#include "cli/readiness.h"

namespace phasor::cli {

Exit ShowReadiness(Context& context, const client::AnyAnswer& answer,
                   capnp::List<rpc::BoolEntry>::Reader entries) {
  const Exit status = context.ShowEach(answer, entries, [](auto ready) {
    return ready.getValue() ? Green("ready") : Yellow("not ready");
  });
  if (status != Exit::kDone) return status;
  for (const auto ready : entries) {
    if (!ready.getValue()) return Exit::kNo;
  }
  return Exit::kDone;
}

}  // namespace phasor::cli
