// The answer of `ready` and of `wait`.
#pragma once

#include "cli/context.h"

namespace phasor::cli {

/// A row for each target. The result is kDone only if all are ready.
Exit ShowReadiness(Context& context, const client::AnyAnswer& answer,
                   capnp::List<rpc::BoolEntry>::Reader entries);

}  // namespace phasor::cli
