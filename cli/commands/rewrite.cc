// rewrite and simplify: the passes that make a graph smaller.
#include "cli/context.h"
#include "cli/files.h"
#include "protocol/client/output/simplify.h"

namespace phasor::cli {
namespace {

using RewriteAnswer = client::Answer<rpc::Structure::RewriteResults>;

client::RewriteRequest RewriteRequestOf(const Context& context) {
  const Arguments& args = context.args();
  const auto assumed = args.Values("assume");
  const auto dropped = args.Values("drop-signature");
  return {.passes = {args.operands.begin() + 1, args.operands.end()},
          .keep = context.FlagTargets("keep"),
          .cut = context.FlagTargets("cut"),
          .assume = {assumed.begin(), assumed.end()},
          .drop_signatures = {dropped.begin(), dropped.end()},
          .protect = !args.Has("no-protect"),
          .dry_run = args.Has("dry-run"),
          .full = args.Has("full")};
}

Text Summary(const RewriteAnswer& report, const Console& out) {
  const Text before = Count(report.getNodesBefore(), "node");
  if (!report.getChanged()) return "nothing to change in " + before;
  std::vector<std::string> counts;
  const auto add = [&counts](std::uint64_t count, const char* what) {
    if (count > 0) counts.push_back(Grouped(count) + " " + what);
  };
  add(report.getRemovedCount(), "removed");
  add(report.getAddedCount(), "added");
  add(report.getRewiredCount(), "rewired");
  add(report.getProtectedCount(), "protected");
  if (const std::uint64_t count = report.getRemovedFunctionCount()) {
    counts.push_back(Count(count, "function") + " removed");
  }
  return before + " -> " + Green(Grouped(report.getNodesAfter())) +
         (counts.empty() ? Text() : "; " + out.Join(counts));
}

/// The names are for a dry run, or --full. What left the signature is always worth knowing.
void PrintDetails(const Context& context, const RewriteAnswer& report, Console& out) {
  if (context.args().Has("dry-run") || context.args().Has("full")) {
    PrintSection(Bold("Removed"), report.Read(report.getRemoved()), out);
    PrintSection(Bold("Added"), report.Read(report.getAdded()), out);
    PrintSection(Bold("Removed functions"), report.Read(report.getRemovedFunctions()), out);
    std::vector<Row> rows;
    for (const auto entry : report.getProtected()) {
      rows.push_back({ViewOf(entry.getNode()), Dim(ViewOf(entry.getReason()))});
    }
    if (!rows.empty()) {
      out.Line();
      out.Line(Bold("Protected"));
      out.Table({}, rows, "  ");
    }
  }
  PrintSection(Yellow("Taken out of the signature"), Strings(report.getRetracted()), out);
}

Exit ShowDryRun(Context& context, const RewriteAnswer& report) {
  return context.Show(report, [&](Console& out) {
    out.Line(Bold(context.args().operands[0]) + ": " + Summary(report, out) + Dim(" (dry run)"));
    PrintDetails(context, report, out);
  });
}

Exit Rewrite(Context& context) {
  const std::string& name = context.args().operands[0];
  const bool dry_run = context.args().Has("dry-run");
  if (client::IsPath(name) && !dry_run) {
    client::Fail(client::kUsage,
                 "'{}' is a path, which `rewrite` takes only with --dry-run; `phasor simplify IN "
                 "PASS... -o OUT` rewrites a file",
                 name);
  }
  const auto options = client::RewriteParams(RewriteRequestOf(context));
  const auto report = typed::Ask(context.Graph(), &StructureCall::rewriteRequest, options);
  if (dry_run) return ShowDryRun(context, report);
  return context.Show(report, [&](Console& out) {
    out.Line(Bold(name) + ": " + Summary(report, out) + AtRevision(report.getRevision()));
    PrintDetails(context, report, out);
  });
}

Exit Simplify(Context& context) {
  const Arguments& args = context.args();
  const client::SimplifyRequest request = {.in = args.operands[0],
                                           .out = args.Value("output"),
                                           .load = context.LoadOptions(),
                                           .rewrite = RewriteRequestOf(context),
                                           .force = args.Has("force")};
  if (!request.rewrite.dry_run && (request.out.empty() || request.out == "-")) {
    context.RefuseUsage("name the file or folder to write with -o");
  }
  context.NoteUnreadSignature(request.in);
  const auto result = client::Simplify(context.Client(), request, context.ShowProgress());
  const RewriteAnswer& report = result.report;
  if (request.rewrite.dry_run) return ShowDryRun(context, report);
  return context.Show(context.wants_json() ? result.ToJson() : json::object(), [&](Console& out) {
    out.Line(Bold(request.in) + ": " + Summary(report, out));
    PrintWritten(result.written, {}, out);
    PrintDetails(context, report, out);
  });
}

/// All but the first two are also the flags of `rewrite`.
constexpr Flag kSimplifyFlags[] = {
    {.name = "output", .value = "OUT", .help = "Write this file or folder", .letter = 'o'},
    {"force", "", "Replace the folder OUT even if it holds another model"},
    {"keep", "T", "Keep this target; prune then keeps it instead of the outputs", true},
    {"cut", "TENSOR", "Make this tensor an input", true},
    {"assume", "TENSOR=BOOL", "Fix a condition as true or false, for branches", true},
    {"drop-signature", "NAME", "Drop a SavedModel's signature, or its saver, init-op or assets",
     true},
    {"dry-run", "", "Show what would go and what is protected, and change nothing"},
    {"no-protect", "", "Run TensorFlow's own passes, hazards included"},
};

constexpr Command kRewriteRows[] = {
    {
        .name = "rewrite",
        .operands = "G PASS...",
        .summary = "Simplify a graph in place",
        .details =
            "The passes run left to right, as one revision. Whatever the rest needs to run "
            "and compute the same is protected. In a plain GraphDef every unread node is an "
            "output, so "
            "name what you want with `prune --keep`. A TensorFlow 2 model has its branches inside "
            "functions: reach them with `inline branches inline branches`.",
        .examples = "phasor rewrite model prune identity --dry-run\n"
                    "phasor rewrite model prune --keep logits --cut embedding:0\n"
                    "phasor rewrite model branches dead --assume is_training=false",
        .flags = std::span(kSimplifyFlags).subspan(2),
        .paths = Paths::kAsGraph,
        .run = Rewrite,
    },
    {
        .name = "simplify",
        .operands = "IN [PASS...]",
        .summary = "Simplify a model, from file to file",
        .details =
            "Runs the safe passes of `phasor rewrite`, or those named. The result comes out as it "
            "went "
            "in: a SavedModel as a folder with its variables and assets, and a bundle with its "
            "signature. An OUT that ends like a graph file, such as .pb, gets that file alone. OUT "
            "appears whole or not at all, and IN is never changed. For --assume to reach into the "
            "functions of a TensorFlow 2 model, name the passes `inline branches inline branches "
            "prune`.",
        .examples =
            "phasor simplify ./saved_model -o ./smaller\n"
            "phasor simplify frozen.pb -o serving.pb --keep logits --assume is_training=false",
        .flags = kSimplifyFlags,
        .paths = Paths::kAsOperand,
        .run = Simplify,
    },
};

}  // namespace

extern constexpr Commands kRewriteCommands = kRewriteRows;

}  // namespace phasor::cli
