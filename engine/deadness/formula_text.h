// Formulas as people read them: "p & (!q | i == 2)".
#pragma once

#include <string>

#include "engine/deadness/formulas.h"

namespace phasor::deadness {

/// An OR of ANDs, with their common part in front. Past about 200 characters, "..." stands for
/// the rest. A name is never cut.
std::string FormulaText(const Graph& graph, Formulas& formulas, Formula f);

/// One short condition under which the formula holds.
std::string ExampleText(const Graph& graph, Formulas& formulas, Formula f);

}  // namespace phasor::deadness
