// Formulas that speak of a loop's iterations.
//
// A loop variable that enters when S holds, and goes round while X does, is live when S & held(X).
// Its Switch sends it out when S & held(X) & !X, so outside the loop, which is taken to end, its
// Exit is live when S.
#pragma once

#include "engine/deadness/formulas.h"

namespace phasor::deadness {

/// The formula "`step` held in every earlier iteration of the frame".
Formula Held(Formulas& formulas, Formula step, FrameId frame);

/// The formula "this is the first iteration", for an Enter. It means held(false), but differs from
/// the formula of a variable that dies at once, which InSomeIteration() must not change.
Formula FirstIteration(Formulas& formulas, FrameId frame);

/// `f`, with FirstIteration() of this frame taken to be true.
Formula OnEntry(Formulas& formulas, Formula f, FrameId frame);

/// A formula that equals `f` where `known`, which does not vary within the frame, holds. It leaves
/// out the outer conditions that `known` implies.
Formula Given(Formulas& formulas, Formula f, Formula known, FrameId frame);

/// Takes "in the first iteration only" and "in the last iteration only" out of a formula.
Formula InSomeIteration(Formulas& formulas, Formula f, FrameId frame);

/// When an Exit is live in the parent frame, if its input is live when `f` holds.
Formula AfterExit(Formulas& formulas, Formula f, FrameId frame);

}  // namespace phasor::deadness
