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
          .serving = args.Has("serving"),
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

void PrintTable(const Text& title, const std::vector<Row>& rows, Console& out) {
  if (rows.empty()) return;
  out.Line();
  out.Line(title);
  out.Table({}, rows, "  ");
}

/// Nodes are listed only for a dry run or with --full. What left the signature is always shown.
void PrintDetails(const Context& context, const RewriteAnswer& report, Console& out) {
  if (context.args().Has("dry-run") || context.args().Has("full")) {
    PrintSection(Bold("Removed"), report.Read(report.getRemoved()), out);
    PrintSection(Bold("Added"), report.Read(report.getAdded()), out);
    PrintSection(Bold("Removed functions"), report.Read(report.getRemovedFunctions()), out);
    std::vector<Row> rows;
    for (const auto entry : report.getProtected()) {
      rows.push_back({ViewOf(entry.getNode()), Dim(ViewOf(entry.getReason()))});
    }
    PrintTable(Bold("Protected"), rows, out);
  }
  PrintSection(Yellow("Taken out of the signature"), Strings(report.getRetracted()), out);
}

std::uint64_t NumberAt(const json::value& object, std::string_view key) {
  return object.at(key).to_number<std::uint64_t>();
}

std::vector<std::string> TextsOf(const json::value& list) {
  std::vector<std::string> texts;
  for (const json::value& text : list.as_array()) texts.emplace_back(text.as_string());
  return texts;
}

Text SizeChange(const json::value& sizes) {
  return ByteSize(NumberAt(sizes, "bytes_before")) + " -> " +
         Green(ByteSize(NumberAt(sizes, "bytes_after")));
}

/// A model that is one file, before and after, has no parts to list.
void PrintSizes(const json::value& written, Console& out) {
  std::vector<Row> parts;
  for (const auto& [name, sizes] : written.at("parts").as_object()) {
    if (NumberAt(sizes, "bytes_before") + NumberAt(sizes, "bytes_after") == 0) continue;
    parts.push_back({name, SizeChange(sizes)});
  }
  if (parts.size() > 1) PrintTable(Bold("Sizes"), parts, out);

  std::vector<Row> rows;
  if (const json::value* groups = written.as_object().if_contains("held_by")) {
    for (const json::value& group : groups->as_array()) {
      const std::vector<std::string> keys = TextsOf(group.at("signatures"));
      rows.push_back(
          {ByteSize(NumberAt(group, "bytes")), Count(NumberAt(group, "weights"), "weight"),
           keys.empty() ? Dim("no signature; --serving leaves these out") : out.Join(keys)});
    }
    PrintTable(Bold("Weights, by the signatures that read them"), rows, out);
  } else if (const json::value* largest = written.as_object().if_contains("largest_weights")) {
    for (const json::value& weight : largest->as_array()) {
      rows.push_back({ByteSize(NumberAt(weight, "bytes")), weight.at("name").as_string()});
    }
    PrintTable(Bold("Largest weights"), rows, out);
  }
}

void PrintEnds(const json::object& written, Console& out) {
  if (!written.contains("inputs")) return;
  PrintSection(Bold("Inputs"), TextsOf(written.at("inputs")), out);
  PrintSection(Bold("Outputs"), TextsOf(written.at("outputs")), out);
  PrintSection(Bold("Initializers, to run once before"), TextsOf(written.at("initializers")), out);
  PrintSection(Yellow("Files that it reads"), TextsOf(written.at("assets")), out);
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
  return context.Show(report, [&](Console& out) {
    out.Line(Bold(name) + ": " + Summary(report, out) +
             (dry_run ? Dim(" (dry run)") : AtRevision(report.getRevision())));
    PrintDetails(context, report, out);
  });
}

Exit Simplify(Context& context) {
  const Arguments& args = context.args();
  const client::SimplifyRequest request = {.in = args.operands[0],
                                           .out = args.Value("output"),
                                           .load = context.LoadOptions(),
                                           .rewrite = RewriteRequestOf(context),
                                           .force = args.Has("force"),
                                           .freeze = args.Has("freeze")};
  if (!request.rewrite.dry_run && (request.out.empty() || request.out == "-")) {
    context.RefuseUsage("name the file or folder to write with -o");
  }
  context.NoteUnreadSignature(request.in);
  const auto result = client::Simplify(context.Client(), request, context.ShowProgress());
  const RewriteAnswer& report = result.report;
  return context.Show(context.wants_json() ? result.ToJson() : json::object(), [&](Console& out) {
    const bool dry_run = request.rewrite.dry_run;
    out.Line(Bold(request.in) + ": " + Summary(report, out) +
             (dry_run ? Dim(" (dry run)") : Text()));
    if (!dry_run) {
      const json::value written = result.written;
      PrintWritten(result.written, "; in all, " + SizeChange(written), out);
      PrintSizes(written, out);
    }
    PrintEnds(result.written, out);
    PrintDetails(context, report, out);
  });
}

/// All but the first three are also the flags of `rewrite`.
constexpr Flag kSimplifyFlags[] = {
    {.name = "output", .value = "OUT", .help = "Write this file or folder", .letter = 'o'},
    {"force", "", "Replace the folder OUT even if it holds another model"},
    {"freeze", "", "Write one GraphDef, with the variables as constants"},
    {"serving", "", "Keep only what a SavedModel's signatures need"},
    {"keep", "[NAME=]T", "Keep this output, node or layer instead of the outputs", true},
    {"cut", "[NAME=]TENSOR", "Make this tensor or layer an input", true},
    {"assume", "TENSOR=BOOL", "Fix a condition as true or false", true},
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
        .flags = std::span(kSimplifyFlags).subspan(3),
        .paths = Paths::kAsGraph,
        .run = Rewrite,
    },
    {
        .name = "simplify",
        .operands = "IN [PASS...]",
        .summary = "Shrink, cut or freeze a model, from file to file",
        .details =
            "Runs the safe passes of `phasor rewrite`, or those named. The result comes out as it "
            "went in: a SavedModel as a folder with its variables and assets, and a bundle with "
            "its signature. An OUT that ends like a graph file, such as .pb, gets that file alone. "
            "OUT appears whole or not at all, and IN is never changed. --keep, --cut, --assume and "
            "--drop-signature imply --serving, and reach inside functions with no passes named, "
            "as `inline branches inline branches prune` does by hand.",
        .examples = "phasor simplify ./saved_model --serving -o ./smaller\n"
                    "phasor simplify ./saved_model --keep embedding=pool -o ./encoder\n"
                    "phasor simplify ./saved_model --freeze --assume @training=false -o frozen.pb",
        .flags = kSimplifyFlags,
        .paths = Paths::kAsOperand,
        .run = Simplify,
    },
};

}  // namespace

extern constexpr Commands kRewriteCommands = kRewriteRows;

}  // namespace phasor::cli
