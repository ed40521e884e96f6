// Rewrites, as users ask for them: the passes by name, and `simplify` from file to file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "protocol/client/typed.h"

namespace phasor::client {

struct PassInfo {
  std::string name;
  std::string_view summary;
};

/// The entries of the schema's Pass, named as users type them.
std::vector<PassInfo> Passes();

struct RewriteRequest {
  /// Empty: the safe passes.
  std::vector<std::string> passes;
  std::vector<std::string> keep;
  std::vector<std::string> cut;
  /// Each is TENSOR=true or TENSOR=false.
  std::vector<std::string> assume;
  std::vector<std::string> drop_signatures;
  bool serving = false;
  bool protect = true;
  bool dry_run = false;
  /// Whether the report lists every name. A dry run's always does.
  bool full = false;
};

/// The parameters of the method `rewrite`. Refuses an unknown pass or a malformed assumption.
typed::Fill<rpc::RewriteOptions> RewriteParams(const RewriteRequest& request);

struct SimplifyRequest {
  std::string in;
  /// A file or a folder. A dry run needs none.
  std::string out;
  LoadOptions load;
  RewriteRequest rewrite;
  /// Replace the folder `out` even if it holds another model.
  bool force = false;
  /// Write one GraphDef, with the variables as constants.
  bool freeze = false;
};

struct Simplified {
  /// The members of `report` and `written`, in one object.
  json::object ToJson() const;

  Answer<rpc::Structure::RewriteResults> report;
  /// What ModelOutput says of the output, and for a frozen graph its `inputs`, `outputs`,
  /// `initializers` and `assets`. A dry run has only the latter.
  json::object written;
};

Simplified Simplify(Client& client, const SimplifyRequest& request, const Progress& progress);

}  // namespace phasor::client
