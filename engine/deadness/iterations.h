// Formulas that speak of a loop's iterations.
//
// A loop variable that enters when S holds, and goes round while X does, is live when S & held(X).
// Its Switch sends it out when S & held(X) & !X, so outside the loop, which is taken to end, its
// Exit is live when S.
#pragma once

#include "engine/deadness/formulas.h"

namespace phasor::deadness {

/// That `step` held in every earlier iteration of the frame.
Formula Held(Formulas& formulas, Formula step, FrameId frame);

/// For an Enter. It means held(false), but is kept apart from a variable that merely dies at once,
/// which InSomeIteration() must leave alone.
Formula FirstIteration(Formulas& formulas, FrameId frame);

/// What the formula says in the frame's first iteration, if it is an Enter's.
Formula OnEntry(Formulas& formulas, Formula f, FrameId frame);

/// A formula that equals `f` where `known`, which does not vary within the frame, holds. It leaves
/// out the outer conditions that `known` implies.
Formula Given(Formulas& formulas, Formula f, Formula known, FrameId frame);

/// Takes "in the first iteration only" and "in the last iteration only" out of a formula.
Formula InSomeIteration(Formulas& formulas, Formula f, FrameId frame);

/// When an Exit is live in the parent frame, if its input is live when `f` holds.
Formula AfterExit(Formulas& formulas, Formula f, FrameId frame);

}  // namespace phasor::deadness
