// A short notation for graphs and edits. Statements are separated by `;` or by lines:
//
//   b = Add(a, s:1, ^c) n=2 s="x" T=float Tin=[resource,string] f=@fn branches=@[g,h]
//   remove b                     connect a:1 b [SLOT]           disconnect ^a b
//   def fn {n = Neg(a) | m = Abs(n) | return m}                 undef fn
//   input NAME TENSOR...         output NAME TENSOR...          initializer NODE
//   replacement TENSOR NEED... [as ANALYZER]                    capture TENSOR
//   digest TENSOR TEXT           function_graph                 retract KIND NAME
//   replace TENSOR... [= VALUE] [key KEY] [force]               reset TENSOR | reset all
//   expect REVISION
//
// A function has the one argument `a`, and its body reads output 0 of nodes by their bare names.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/edit/batch.h"

namespace phasor::testing {

struct NodeSketch {
  std::string name;
  std::string op;
  std::vector<std::string> inputs;
  /// Values as the notation writes them.
  std::map<std::string, std::string> attrs;
};

struct Statement {
  /// The first word, or "put" for a node.
  std::string verb;
  /// Those that follow it. For `def`, the name and then the returned nodes.
  std::vector<std::string> words;
  /// The node, or a function's body.
  std::vector<NodeSketch> nodes;
};

std::vector<Statement> ParseStatements(std::string_view text);
Replace ParseReplace(const Statement& statement);
ReplacementEntry ParseReplacement(const Statement& statement);

Batch ToBatch(std::string_view text);

/// A binary GraphDef of the nodes and functions in `text`.
std::string ToGraphDef(std::string_view text);

}  // namespace phasor::testing
