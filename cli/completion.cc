#include "cli/completion.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "cli/answer.h"
#include "cli/command.h"
#include "protocol/client/client.h"
#include "protocol/client/output/simplify.h"
#include "text/words.h"

namespace phasor::cli {
namespace {

/// What the words before the cursor amount to.
struct Line {
  const Command* command = nullptr;
  std::vector<std::string_view> operands;
  /// The flag whose value comes next.
  std::optional<Flag> open_flag;
};

std::optional<Flag> FindFlag(const Command* command, std::string_view word) {
  for (const Flag& flag : FlagsOf(command)) {
    if (word == std::format("--{}", flag.name) || word == std::string{'-', flag.letter})
      return flag;
  }
  return std::nullopt;
}

Line Read(std::span<const std::string> words) {
  Line line;
  std::size_t values_due = 0;
  for (const std::string_view word : words) {
    if (values_due > 0) {
      --values_due;
    } else if (LooksLikeFlag(word)) {
      line.open_flag = FindFlag(line.command, word);
      values_due = line.open_flag ? Split(line.open_flag->value, ' ').size() : 0;
    } else if (line.command == nullptr) {
      line.command = FindCommand(word);
    } else {
      line.operands.push_back(word);
    }
  }
  if (values_due == 0) line.open_flag.reset();
  return line;
}

/// The word of Command::operands that the next operand fills.
std::string_view NextOperand(const Line& line) {
  const auto patterns = Split(line.command->operands, ' ');
  if (line.operands.size() < patterns.size()) return patterns[line.operands.size()];
  const bool repeats = !patterns.empty() && patterns.back().find("...") != std::string_view::npos;
  return repeats ? patterns.back() : "";
}

bool NeedsQuotes(std::string_view word) {
  return std::ranges::any_of(word, [](unsigned char c) {
    return std::isalnum(c) == 0 && std::string_view("_-./@=").find(c) == std::string_view::npos;
  });
}

class Completer {
 public:
  Completer(std::string_view typed, Console& out) : typed_(typed), out_(out) {}

  void Complete(const Line& line) {
    if (line.open_flag) return OfferValues(line, line.open_flag->value);
    if (typed_.starts_with('-')) return OfferFlags(line);
    if (line.command != nullptr) return OfferValues(line, NextOperand(line));
    for (const Command* command : AllCommands()) Offer(command->name, command->summary);
  }

 private:
  void Offer(std::string_view word, std::string_view description = "") {
    const std::string whole = lead_ + std::string(word);
    if (!whole.starts_with(typed_) || NeedsQuotes(whole)) return;
    out_.WriteRaw(std::format("{}{}{}\n", whole, description.empty() ? "" : "\t", description));
  }

  void OfferFlags(const Line& line) {
    const std::size_t equals = typed_.find('=');
    if (equals == std::string_view::npos) {
      for (const Flag& flag : FlagsOf(line.command)) {
        Offer(std::format("--{}", flag.name), flag.help);
      }
    } else if (const auto flag = FindFlag(line.command, typed_.substr(0, equals))) {
      lead_ = typed_.substr(0, equals + 1);
      OfferValues(line, flag->value);
    }
  }

  void OfferValues(const Line& line, std::string_view pattern) {
    if (pattern.starts_with('[')) pattern = pattern.substr(1, pattern.size() - 2);
    if (pattern == "PASS...") {
      for (const client::PassInfo& pass : client::Passes()) Offer(pass.name, pass.summary);
    } else if (pattern.find('|') != std::string_view::npos) {
      for (const std::string_view choice : Split(pattern, '|')) Offer(choice);
    } else if (pattern == "G" || pattern == "A" || pattern == "B") {
      const auto answer = typed::Ask(daemon_, &DaemonCall::graphsRequest);
      for (const auto graph : answer.getGraphs()) Offer(ViewOf(graph.getName()));
    } else if ((pattern == "T" || pattern == "T...") && !line.operands.empty()) {
      OfferTargets(std::string(line.operands[0]));
    }
  }

  void OfferTargets(const std::string& graph) {
    const auto answer = typed::Ask(daemon_.Named(graph), &GraphCall::signatureRequest);
    const rpc::Signature::Reader signature = answer.getSignature();
    std::set<std::string_view> offered;
    const auto offer_each = [&](auto entries, std::string_view description) {
      for (const auto entry : entries) {
        const std::string_view name = ViewOf(entry.getName());
        if (offered.insert(name).second) Offer(std::format("@{}", name), description);
      }
    };
    offer_each(signature.getOutputs(), "output");
    offer_each(signature.getInputs(), "input");
    for (const auto entry : signature.getReplacements()) {
      // A node answers as its first tensor, and shells take a colon for the end of a word.
      const std::string_view tensor = ViewOf(entry.getTensor());
      if (tensor.ends_with(":0")) Offer(tensor.substr(0, tensor.size() - 2), "replacement");
    }
  }

  std::string_view typed_;
  /// "--flag=", if the word begins so.
  std::string lead_;
  Console& out_;
  client::Client daemon_{{.start = false}};
};

}  // namespace

void PrintCompletions(std::span<const std::string> words, Console& out) {
  if (words.empty()) return;
  try {
    Completer(words.back(), out).Complete(Read(words.first(words.size() - 1)));
  } catch (const client::Failure&) {
    return;  // With no daemon or no such graph, there is nothing to offer.
  }
}

}  // namespace phasor::cli
