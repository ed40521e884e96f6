// backup and restore: a graph and its state, to and from a file.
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
  return context.Show(answer, [&](Console& out) { PrintWritten(answer, AtRevision(answer), out); });
}

Exit Restore(Context& context) {
  const auto& operands = context.args().operands;
  const json::object answer = context.Graph().Restore(operands[1]);
  return context.Show(answer, [&](Console& out) {
    out.Line(Bold(operands[0]) + ": restored " + Count(Number(answer, "nodes"), "node") +
             AtRevision(answer));
  });
}

constexpr Flag kBackupFlags[] = {
    {.name = "output", .value = "FILE", .help = "Another way to name the file", .letter = 'o'},
};

}  // namespace

extern constexpr Command kBackup{
    .name = "backup",
    .operands = "G [FILE]",
    .summary = "Copy a graph, with what has been replaced, to a file",
    .details = "The copy shows one revision, even while others write. FILE may be -.",
    .examples = "phasor backup census census.backup",
    .flags = kBackupFlags,
    .run = Backup,
};

extern constexpr Command kRestore{
    .name = "restore",
    .operands = "G FILE",
    .summary = "Make a graph from a backup",
    .details = "G must not exist yet. FILE may be -.",
    .examples = "phasor restore census-copy census.backup",
    .run = Restore,
};

}  // namespace phasor::cli
