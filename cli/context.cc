#include "cli/context.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

#include "cli/completion.h"
#include "cli/help.h"
#include "protocol/client/input_file.h"
#include "protocol/home.h"
#include "text/json.h"
#include "text/words.h"

namespace phasor::cli {
namespace {

constexpr std::size_t kMaxTargetListBytes = std::size_t{512} << 20;

void AppendTargetsFromInput(std::vector<std::string>& targets) {
  const std::string text = client::InputFile("-").ReadAll(kMaxTargetListBytes);
  if (text.find('\0') != std::string::npos) {
    client::Fail(client::kUsage, "standard input is UTF-16 or binary; give targets as UTF-8 lines");
  }
  for (const std::string_view line : Split(text, '\n')) {
    if (const auto target = Trimmed(line); !target.empty()) targets.emplace_back(target);
  }
}

std::vector<std::string> ReadTargets(std::span<const std::string> words) {
  std::vector<std::string> targets;
  for (const std::string& word : words) {
    if (word == "-") {
      AppendTargetsFromInput(targets);
    } else {
      targets.emplace_back(word);
    }
  }
  return targets;
}

/// `phasor plan model` may well mean the folder ./model.
client::Failure WithPathHint(const client::Failure& failure, const Arguments& args) {
  std::error_code unreadable;
  if (failure.kind() != client::kUnknownGraph || args.command->paths != Paths::kAsGraph ||
      client::IsPath(args.operands[0]) || !std::filesystem::exists(args.operands[0], unreadable)) {
    return failure;
  }
  return {failure.kind(), std::format("{} (for the path of that name, write ./{})", failure.what(),
                                      args.operands[0])};
}

}  // namespace

Exit Context::Run(std::vector<std::string> words) {
  try {
    if (!words.empty() && words[0] == "__complete") {
      PrintCompletions(std::span(words).subspan(1), out_);
      return Exit::kDone;
    }
    args_ = ParseArguments(std::move(words));
    wants_json_ = wants_json_ || args_.Has("json");
    if (args_.Has("full")) out_.ShowEverything();
    const Exit status = Dispatch();
    out().Flush();
    return status;
  } catch (const client::Failure& failure) {
    return Report(WithPathHint(failure, args_));
  } catch (const std::bad_alloc&) {
    return Report(client::Failure(client::kTooLarge, "out of memory"));
  } catch (const std::exception& error) {
    return Report(client::Failure(client::kNoDaemon, error.what()));
  }
}

Exit Context::Dispatch() {
  if (args_.Has("version")) {
    return Show({{"version", Version()}},
                [](Console& out) { out.Line(Text("phasor ") + Version()); });
  }
  if (args_.command == nullptr) {
    if (wants_json_ && !args_.Has("help")) {
      client::Fail(client::kUsage, "name a command; `phasor --help` lists them");
    }
    PrintOverview(out_);
    return args_.Has("help") ? Exit::kDone : Exit::kRefused;
  }
  if (!args_.Has("help")) return args_.command->run(*this);
  PrintHelp(*args_.command, out_);
  return Exit::kDone;
}

Console& Context::out() {
  progress_.Clear();
  return out_;
}

client::Progress Context::ShowProgress() {
  if (!progress_.enabled()) return {};
  return [this](std::string_view activity, std::uint64_t done, std::uint64_t total) {
    if (!activity_.empty()) progress_.Show(activity, done, total);
  };
}

client::Client& Context::Client() {
  if (client_) return *client_;
  client::ClientOptions options{.start = !args_.Has("no-start")};
  if (progress_.enabled()) {
    options.progress = ShowProgress();
    options.while_waiting = [this] {
      if (!activity_.empty()) progress_.Show(activity_, 0, 0);
      return !activity_.empty();
    };
  }
  return client_.emplace(std::move(options));
}

client::Graph Context::Graph(std::size_t operand) {
  const std::string& word = args_.operands.at(operand);
  const bool may_be_path = args_.command->paths == Paths::kAsGraph;
  if (client::IsPath(word)) {
    if (may_be_path) {
      NoteUnreadSignature(word);
      return Client().FromPath(word, LoadOptions());
    }
    client::Fail(client::kUsage,
                 "'{}' is a path, but '{}' takes a graph's name (letters, digits, _ and -); "
                 "`phasor load NAME PATH` gives a file one",
                 word, args_.command->name);
  }
  if (may_be_path && std::ranges::none_of(args_.operands, client::IsPath)) {
    for (const Flag& flag : FileFlags()) {
      if (!args_.Has(flag.name)) continue;
      client::Fail(client::kUsage, "--{} is for a path; to change '{}', give it to `phasor load`",
                   flag.name, word);
    }
  }
  return Client().Named(word);
}

void Context::NoteUnreadSignature(const std::filesystem::path& path) {
  const std::filesystem::path signature = path.parent_path() / "signature.json";
  std::error_code unreadable;
  if (wants_json_ || args_.Has("signature") || args_.Has("derive-signature") ||
      path.stem() != "graph" || !path.has_extension() ||
      !std::filesystem::exists(signature, unreadable)) {
    return;
  }
  Console(stderr).Line(Dim(std::format(
      "note: '{}' is not read; name its folder, or give it to --signature", signature.native())));
}

client::LoadOptions Context::LoadOptions() const {
  client::LoadOptions options{.signature_path = args_.Value("signature"),
                              .signature_key = args_.Value("signature-key"),
                              .skip_invalid_edges = args_.Has("skip-invalid-edges"),
                              .derive_signature = args_.Has("derive-signature")};
  if (args_.Has("signature") && options.signature_path.empty()) RefuseUsage("--signature is empty");
  for (const std::string& list : args_.Values("tags")) {
    for (const std::string_view tag : Split(list, ',')) {
      options.tags.emplace_back(Trimmed(tag));
    }
  }
  return options;
}

std::vector<std::string> Context::Targets() const {
  return ReadTargets(std::span(args_.operands).subspan(1));
}

std::vector<std::string> Context::FlagTargets(std::string_view flag) const {
  std::vector<std::string> targets = ReadTargets(args_.Values(flag));
  if (targets.empty() && args_.Has(flag)) {
    client::Fail(client::kUsage, "--{} reads standard input, which names nothing", flag);
  }
  return targets;
}

void Context::RefuseUsage(std::string_view problem) const {
  cli::RefuseUsage(*args_.command, problem);
}

Exit Context::Show(const client::AnyAnswer& answer, const PrintText& print_text) {
  return Show(wants_json_ ? answer.ToJson() : json::object(), print_text);
}

Exit Context::Show(const json::object& answer, const PrintText& print_text) {
  if (wants_json_) {
    PrintJson(answer);
  } else {
    print_text(out());
  }
  return Exit::kDone;
}

void Context::ComplainOf(std::string_view target, std::string_view message) {
  const bool names_it = message.contains(std::format("'{}'", target));
  Complain(names_it ? Text(message) : Bold(target) + ": " + message);
}

void Context::PrintJson(const json::object& object) {
  std::string text;
  AppendJson(object, text);
  out().WriteRaw(PrintableJson(std::move(text)));
  out_.WriteRaw("\n");
}

Exit Context::Report(const client::Failure& failure, json::object details) {
  const bool output_works = std::ferror(stdout) == 0;
  if (wants_json_ && output_works) {
    details["error"] = failure.kind();
    details["message"] = failure.what();
    PrintJson(details);
  } else {
    wants_json_ = false;
    Complain(failure.what());
  }
  const bool unavailable =
      failure.kind() == client::kNoDaemon || failure.kind() == client::kStorage;
  return unavailable ? Exit::kUnavailable : Exit::kRefused;
}

void Context::Complain(const Text& message) {
  if (wants_json_) return;
  progress_.Clear();
  std::fflush(stdout);
  Console(stderr).Line(Bold(Red("error: ")) + message);
}

std::vector<std::string> Distinct(const std::vector<std::string>& targets) {
  boost::unordered_flat_set<std::string_view, std::hash<std::string_view>> seen(targets.size());
  std::vector<std::string> distinct;
  for (const std::string& target : targets) {
    if (seen.insert(std::string_view(target)).second) distinct.push_back(target);
  }
  return distinct;
}

}  // namespace phasor::cli
