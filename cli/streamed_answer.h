// Prints the answers for a question's targets as they arrive, since together they may be far larger
// than the graph.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/columns.h"
#include "cli/context.h"

namespace phasor::cli {

struct StreamedQuestion {
  /// The member of the JSON output that holds the answers.
  std::string_view key;
  std::vector<std::string> targets;
  /// Chooses the question, and sets its other parameters.
  typed::Fill<rpc::LongQuestion> choose;
  /// Further members of the JSON output.
  json::object beside;
};

using PrintAnswer = std::function<void(std::string_view target, client::AnswerReader& answer)>;

/// Prints JSON if that was asked for, and otherwise calls `print_text` for each target that has an
/// answer. Targets with an error go to standard error, and make the result kRefused.
Exit ShowStreamed(Context& context, client::Graph& graph, StreamedQuestion question,
                  const PrintAnswer& print_text);

/// As ShowStreamed(), for answers that are lists of names. The text has a row for each target.
Exit ShowNameLists(Context& context, client::Graph& graph, StreamedQuestion question,
                   const Columns& columns = {});

/// Ends a JSON answer that was cut off, so that it is still one object and has the keys of an
/// error. `bracket` closes the list or object that is open. Returns the exit status.
Exit EndJsonWithError(Context& context, char bracket, const client::Failure& failure);

}  // namespace phasor::cli
