// The answer of `ready` and of `wait`.
#pragma once

#include "cli/context.h"

namespace phasor::cli {

/// Prints a row for each target. Returns kDone only if all are ready.
Exit ShowReadiness(Context& context, const client::AnyAnswer& answer,
                   capnp::List<rpc::BoolEntry>::Reader entries);

}  // namespace phasor::cli
