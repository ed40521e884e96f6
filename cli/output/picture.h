// The part of `export` that draws: DOT from the daemon, and SVG from that through Graphviz.
#pragma once

#include <string>
#include <string_view>

#include "cli/context.h"

namespace phasor::cli {

/// Whether any flag that narrows a picture was given.
bool HasPictureFlags(const Arguments& args);

/// `format` is "dot" or "svg", and `path` may be "-".
Exit SavePicture(Context& context, std::string_view format, const std::string& path);

}  // namespace phasor::cli
