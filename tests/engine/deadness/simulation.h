// The slow, obvious model: random graphs with control flow, and runs of their live and dead
// signals.
#pragma once

#include <cstdint>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace phasor::testing {

using Names = std::set<std::string>;

/// One node a line, in the notation of notation.h, each after its inputs but for back edges.
/// Switch, _SwitchN, Merge and Recv nodes are wired anyhow, over few enough unknowns to try them
/// all.
std::vector<std::string> RandomBranches(std::mt19937& random);
/// Likewise, with nested conditionals and loops. Their variables may enter under different
/// conditions, depend on each other, and die early.
std::vector<std::string> RandomLoops(std::mt19937& random);

/// The nodes that get live and dead inputs under some values of a loop-free graph's unknowns.
Names MismatchesInEveryRun(std::string_view graph);
/// Those that do so in some of this many random runs, of up to three iterations a loop.
Names MismatchesInRandomRuns(std::string_view graph, std::uint32_t runs);

}  // namespace phasor::testing
