// status, node and signature: what a graph holds.
#include "cli/columns.h"
#include "cli/context.h"
#include "cli/indented_json.h"
#include "cli/streamed_answer.h"

namespace phasor::cli {
namespace {

using StatusReader = rpc::Graph::StatusResults::Reader;

Text DescribeFile(StatusReader status) {
  const rpc::Container container = status.getContainer();
  Text text = container == rpc::Container::SAVED_MODEL      ? "SavedModel"
              : container == rpc::Container::META_GRAPH_DEF ? "MetaGraphDef"
                                                            : "GraphDef";
  if (const auto version = ViewOf(status.getTensorflowVersion()); !version.empty()) {
    text += Text(", from TensorFlow ") + version;
  } else if (const auto producer = status.getProducer(); producer > 0) {
    text += ", producer version " + std::to_string(producer);
  }
  return text;
}

/// The counts that are not zero, such as "3 inputs, 1 output".
Text Counts(std::initializer_list<std::pair<std::uint64_t, const char*>> nouns,
            const Console& out) {
  std::vector<std::string> counts;
  for (const auto& [count, noun] : nouns) {
    if (count > 0) counts.push_back(Count(count, noun));
  }
  return counts.empty() ? Dim("empty") : out.Join(counts);
}

/// Those that begin with __ are TensorFlow's own, and cannot be called.
Text SignatureKeys(StatusReader status, const Console& out) {
  std::vector<Text> keys;
  for (const std::string_view key : Strings(status.getSignatureKeys())) {
    if (key == ViewOf(status.getSignatureKey())) {
      keys.insert(keys.begin(), key + Dim(" (in force)"));
    } else if (!key.starts_with("__")) {
      keys.emplace_back(key);
    }
  }
  return out.Join(keys);
}

/// `types` has the first of `count` inputs or outputs.
void PrintTypes(const char* title, capnp::List<rpc::TextEntry>::Reader types, std::size_t count,
                const Columns& columns, Console& out) {
  if (types.size() == 0) return;
  std::vector<Row> rows;
  for (const auto type : types) {
    const std::string_view name = ViewOf(type.getTarget());
    rows.push_back({Cyan(columns.Group({&name, 1}).front()), ViewOf(type.getValue())});
  }
  rows.resize(out.Shown(rows.size(), 6));
  out.Line();
  out.Table({title, "TYPE"}, rows, "  ");
  if (count == rows.size()) return;
  out.Line(
      Dim(std::format("  ... and {} more ({})", Grouped(count - rows.size()),
                      count > types.size() ? "`phasor signature` names all" : "--full shows all")));
}

/// A terminal gets about `room` rows. `count` is how many there are in all.
void PrintRows(const Row& header, std::vector<Row> rows, std::size_t room, std::size_t count,
               Console& out) {
  if (rows.empty()) return;
  rows.resize(out.Shown(rows.size(), room));
  out.Line();
  out.Table(header, rows, "  ");
  out.NoteOmitted(count - rows.size(), "  ");
}

std::vector<Row> RowsOfParts(capnp::List<rpc::SizedPart>::Reader parts) {
  std::vector<Row> rows;
  for (const auto part : parts) {
    rows.push_back({Cyan(ViewOf(part.getName())), ViewOf(part.getType()),
                    part.getBytes() > 0 ? ByteSize(part.getBytes()) : ""});
  }
  return rows;
}

void PrintModel(StatusReader status, Console& out) {
  std::vector<Row> functions;
  for (const auto function : status.getFunctionsServed()) {
    functions.push_back({Cyan(ViewOf(function.getTarget())), ViewOf(function.getValue())});
  }
  PrintRows({"FUNCTION", "ARGUMENTS"}, functions, Console::kMaxRows, functions.size(), out);
  if (functions.empty()) {
    PrintTypes("INPUT", status.getInputTypes(), status.getInputs(), Columns(status.getColumns()),
               out);
    PrintTypes("OUTPUT", status.getOutputTypes(), status.getOutputs(), {}, out);
  }
  PrintRows({"LAYER", "OUTPUT", "WEIGHTS"}, RowsOfParts(status.getLayers()), Console::kMaxRows,
            status.getLayerCount(), out);
  const auto largest = status.getWeights().getLargestWeights();
  PrintRows({"LARGEST WEIGHTS", "TYPE", "SIZE"}, RowsOfParts(largest), largest.size(),
            largest.size(), out);
  std::vector<Row> ops;
  for (const auto op : status.getServedOps()) {
    ops.push_back({ViewOf(op.getOp()), Grouped(op.getNodes())});
  }
  PrintRows({"OP", "SERVED"}, ops, 8, ops.size(), out);
}

Text DescribeWeights(StatusReader status) {
  if (status.hasWeightsUnread()) return Yellow(ViewOf(status.getWeightsUnread()));
  const std::uint64_t all = status.getWeights().getWeightBytes();
  const std::uint64_t served = status.getWeights().getServedWeightBytes();
  if (all == 0) return {};
  return ByteSize(all) + (served == all ? "" : ", of which " + ByteSize(served) + " are served");
}

void PrintStatus(std::string_view name, StatusReader status, Console& out) {
  std::vector<Row> rows;
  const auto add = [&rows](const char* label, const Text& value) {
    if (!value.empty()) rows.push_back({Dim(label), value});
  };
  add("Format", DescribeFile(status));
  add("Tags", out.Join(Strings(status.getTags())));
  add("Signatures", SignatureKeys(status, out));
  add("Graph", Counts({{status.getNodes(), "node"},
                       {status.getEdges(), "edge"},
                       {status.getFunctions(), "function"},
                       {status.getLoops(), "loop"}},
                      out));
  const Text roles = Counts({{status.getInputs(), "input"},
                             {status.getOutputs(), "output"},
                             {status.getTableInitializers(), "table initializer"}},
                            out);
  if (status.getFunctionsServed().size() == 0) {
    add("Signature", roles + Dim(status.getSignaturePinned() ? "" : " (derived)"));
  }
  add("Feed points", out.Join(Strings(status.getFeedPoints())));
  add("Weights", DescribeWeights(status));
  if (const std::uint64_t all = status.getReplacements()) {
    const std::uint64_t pending = status.getPending();
    add("Replacements", Grouped(all - pending) + " of " + Grouped(all) + " replaced" +
                            (pending > 0 ? ", " + Yellow(Grouped(pending) + " pending") : Text()));
  }
  if (const auto unknown = Strings(status.getUnknownOps()); !unknown.empty()) {
    add("Unknown ops", Yellow(out.Join(unknown)));
  }
  add("Memory", ByteSize(status.getMemoryBytes()));
  out.Line(Bold(name) + AtRevision(status.getRevision()));
  PrintModel(status, out);
  out.Line();
  out.Table({}, rows, "  ");
}

Exit Status(Context& context) {
  const auto answer = typed::Ask(context.Graph(), &GraphCall::statusRequest);
  return context.Show(answer,
                      [&](Console& out) { PrintStatus(context.args().operands[0], answer, out); });
}

Exit Node(Context& context) {
  client::Graph graph = context.Graph();
  const auto choose = [](auto question) { question.initNode(); };
  return ShowStreamed(context, graph, {"nodes", context.Targets(), choose},
                      [&](std::string_view /*node*/, client::AnswerReader& answer) {
                        PrintIndented([&answer] { return answer.Read(); }, context.out());
                      });
}

void PrintReplacements(capnp::List<rpc::Signature::Replacement>::Reader replacements,
                       Console& out) {
  const std::size_t shown = out.Shown(replacements.size(), 8);
  for (std::size_t i = 0; i < shown; ++i) {
    const auto entry = replacements[i];
    out.Line("  " + Cyan(ViewOf(entry.getTensor())));
    if (const std::string_view analyzer = ViewOf(entry.getAnalyzer()); !analyzer.empty()) {
      const Text label = Dim("    analyzer  ");
      out.Line(label + out.Clip(analyzer, label.width()));
    }
    out.List(Strings(entry.getNeeds()), Dim("    needs     "));
  }
  out.NoteOmitted(replacements.size() - shown, "  ");
}

void PrintSignature(rpc::Signature::Reader signature, Console& out) {
  bool first = true;
  const auto heading = [&](const char* title) {
    if (!std::exchange(first, false)) out.Line();
    out.Line(Bold(title));
  };
  const auto section = [&](const char* title, const std::vector<Row>& rows) {
    if (rows.empty()) return;
    heading(title);
    out.Table({}, rows, "  ");
  };
  const auto tensor_rows = [&](capnp::List<rpc::Signature::NamedTensors>::Reader entries) {
    std::vector<Row> rows;
    for (const auto entry : entries) {
      rows.push_back({Cyan(ViewOf(entry.getName())), out.Join(Strings(entry.getTensors()))});
    }
    return rows;
  };
  const auto name_rows = [](capnp::List<capnp::Text>::Reader names) {
    std::vector<Row> rows;
    for (const capnp::Text::Reader name : names) rows.push_back({ViewOf(name)});
    return rows;
  };
  section("Inputs", tensor_rows(signature.getInputs()));
  section("Outputs", tensor_rows(signature.getOutputs()));
  if (signature.getReplacements().size() > 0) {
    heading("Replacements");
    PrintReplacements(signature.getReplacements(), out);
  }
  section("Table initializers", name_rows(signature.getTableInitializers()));
  section("Captures", name_rows(signature.getCaptures()));
  std::vector<Row> digests;
  for (const auto entry : signature.getDigests()) {
    digests.push_back({Cyan(ViewOf(entry.getTensor())), ViewOf(entry.getDigest())});
  }
  section("Digests", digests);
  if (first) out.Line("The signature is empty.");
}

Exit Signature(Context& context) {
  const auto answer = typed::Ask(context.Graph(), &GraphCall::signatureRequest);
  return context.Show(answer, [&](Console& out) { PrintSignature(answer.getSignature(), out); });
}

constexpr Command kContentRows[] = {
    {
        .name = "status",
        .operands = "G",
        .summary = "Sum up a graph or a file",
        .details = "Shows its inputs and outputs, its layers with their shapes and bytes, its "
                   "largest weights, the ops that it serves, and what is still pending.",
        .examples = "phasor status census\nphasor status ./saved_model",
        .paths = Paths::kAsGraph,
        .run = Status,
    },
    {
        .name = "node",
        .operands = "G NODE...",
        .summary = "Show the definitions of nodes",
        .details = "Each is a NodeDef in protobuf's JSON form, with the node's id. A NODE may "
                   "lie inside a function, or be a layer.",
        .examples =
            "phasor node census gain/capped\nphasor order census | head -3 | phasor node census -",
        .paths = Paths::kAsGraph,
        .run = Node,
    },
    {
        .name = "signature",
        .operands = "G",
        .summary = "Show the inputs, outputs and analyzers in force",
        .details = "The JSON can be edited, and given to `phasor load --signature`.",
        .examples =
            "phasor signature census\nphasor signature ./saved_model --json > signature.json",
        .paths = Paths::kAsGraph,
        .run = Signature,
    },
};

}  // namespace

extern constexpr Commands kContentCommands = kContentRows;

}  // namespace phasor::cli
