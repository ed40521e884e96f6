// Prints an answer's list of names as its pieces arrive, since it may have millions.
#pragma once

#include "cli/context.h"

namespace phasor::cli {

using NodeList = client::Answer<rpc::Structure::TraverseResults>;

/// Prints the list as JSON, or one name per line.
Exit ShowNodes(Context& context, const NodeList& answer);

}  // namespace phasor::cli
