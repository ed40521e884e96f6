// The passes that are still to be written. They refuse.
#include "engine/rewrite/passes.h"

namespace phasor {
namespace rewrite {

void InlineCalls(Job& /*job*/) { Refuse(ErrorKind::kUsage, "`inline` is not built yet"); }
void FixAssumptions(Job& /*job*/) {}
void FoldBranches(Job& job) {
  if (job.options.passes.empty() && job.options.assume.empty()) return;
  Refuse(ErrorKind::kUsage, "`branches` is not built yet");
}

}  // namespace rewrite

Result<void> ExportBound(Engine& /*engine*/, const ByteSink& /*sink*/) {
  return tl::unexpected(Error{ErrorKind::kUsage, "--bound is not built yet"});
}

}  // namespace phasor
