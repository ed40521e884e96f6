// backup, restore and verify: keeping a stored graph safe.
#include "cli/context.h"
#include "cli/files.h"
#include "protocol/client/output/export.h"

namespace phasor::cli {
namespace {

Exit Backup(Context& context) {
  const auto& operands = context.args().operands;
  if ((operands.size() > 1) == context.args().Has("output")) context.RefuseUsage("name one FILE");
  const std::string path = operands.size() > 1 ? operands[1] : context.args().Value("output");
  client::Graph graph = context.Graph();
  if (IsStandardOutput(path)) {
    return PrintFile(context, "pb", [&](const auto& sink) { graph.Download("backup", {}, sink); });
  }
  const json::object answer = client::SaveBackup(graph, path);
  return ShowWritten(context, answer);
}

Exit Restore(Context& context) {
  const auto& operands = context.args().operands;
  const auto answer = typed::Restore(context.Graph(), operands[1]);
  return context.Show(answer, [&](Console& out) {
    out.Line(Bold(operands[0]) + ": restored " + Count(answer.getNodes(), "node") +
             AtRevision(answer.getRevision()));
  });
}

Exit Verify(Context& context) {
  context.SetActivity("Verifying");
  const auto answer = typed::Ask(context.Graph(), &GraphCall::verifyRequest);
  return context.Show(answer, [&](Console& out) {
    out.Line(Bold(context.args().operands[0]) + " is " + Green("sound") + ": checked " +
             Count(answer.getNodes(), "node") + AtRevision(answer.getRevision()));
  });
}

constexpr Flag kBackupFlags[] = {
    {.name = "output", .value = "FILE", .help = "Another way to name the file", .letter = 'o'},
};

constexpr Command kBackupRows[] = {
    {
        .name = "backup",
        .operands = "G [FILE]",
        .summary = "Copy a graph, with what has been replaced, to a file",
        .details = "The copy shows one revision, even while others write. FILE may be -.",
        .examples = "phasor backup census census.backup",
        .flags = kBackupFlags,
        .run = Backup,
    },
    {
        .name = "restore",
        .operands = "G FILE",
        .summary = "Make a graph from a backup",
        .details = "G must not exist yet. FILE may be -.",
        .examples = "phasor restore census-copy census.backup",
        .run = Restore,
    },
    {
        .name = "verify",
        .operands = "G",
        .summary = "Check a graph's file and its stored results",
        .details = "Every memoized result is compared with a computation from scratch.",
        .examples = "phasor verify census",
        .run = Verify,
    },
};

}  // namespace

extern constexpr Commands kBackupCommands = kBackupRows;

}  // namespace phasor::cli
