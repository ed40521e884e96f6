// What an op does with variables, tables, files and other state.
#pragma once

#include <cstddef>

#include "engine/tensorflow/op_facts.h"

namespace phasor {

/// Reads, lookups, assertions, prints and random ops write nothing that another op could read.
struct StateUse {
  /// Its output is a new handle, or a ref.
  bool makes_handle = false;
  bool writes_handles = false;
  /// Outside is what no handle leads to: files, Python objects, staging areas.
  bool reads_outside = false;
  bool writes_outside = false;
  /// It may write resources that it was not handed.
  bool writes_anything = false;

  bool writes() const { return writes_handles || writes_outside; }
};

/// An op that names a function is taken to write its handles. One that is unknown may do anything.
StateUse UseOfState(tf::Definition node, const tf::OpCatalog& catalog);

/// False if the op's description says that this input is neither a resource nor a ref.
bool MayTakeHandleAt(const tf::OpFacts* op, std::size_t slot);

}  // namespace phasor
