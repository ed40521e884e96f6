// status, node and signature: what a graph holds.
#include "cli/context.h"
#include "cli/indented_json.h"
#include "cli/streamed_answer.h"

namespace phasor::cli {
namespace {

Text DescribeFile(const json::object& status) {
  const std::string_view container = String(status, "container");
  Text text = container == "saved_model"      ? "SavedModel"
              : container == "meta_graph_def" ? "MetaGraphDef"
                                              : "GraphDef";
  if (const auto version = String(status, "tensorflow_version"); !version.empty()) {
    text += Text(", from TensorFlow ") + version;
  } else if (const auto producer = status.at("producer").as_int64(); producer > 0) {
    text += ", producer version " + std::to_string(producer);
  }
  return text;
}

/// The counts that are not zero, such as "3 inputs, 1 output".
Text Counts(const json::object& status,
            std::initializer_list<std::pair<const char*, const char*>> nouns, const Console& out) {
  std::vector<std::string> counts;
  for (const auto& [key, noun] : nouns) {
    if (Number(status, key) > 0) counts.push_back(Count(Number(status, key), noun));
  }
  return counts.empty() ? Dim("empty") : out.Join(counts);
}

/// Those that begin with __ are TensorFlow's own, and cannot be called.
Text SignatureKeys(const json::object& status, const Console& out) {
  std::vector<Text> keys;
  for (const std::string_view key : Strings(status, "signature_keys")) {
    if (key == String(status, "signature_key")) {
      keys.insert(keys.begin(), key + Dim(" (in force)"));
    } else if (!key.starts_with("__")) {
      keys.emplace_back(key);
    }
  }
  return out.Join(keys);
}

/// `types` has the first of `count` inputs or outputs.
void PrintTypes(const char* title, const json::object& types, std::size_t count, Console& out) {
  if (types.empty()) return;
  std::vector<Row> rows;
  for (const auto& [name, type] : types) rows.push_back({Cyan(name), type.as_string()});
  rows.resize(out.Shown(rows.size(), 6));
  out.Line();
  out.Table({title, "TYPE"}, rows, "  ");
  if (count == rows.size()) return;
  out.Line(
      Dim(std::format("  ... and {} more ({})", Grouped(count - rows.size()),
                      count > types.size() ? "`phasor signature` names all" : "--full shows all")));
}

void PrintOps(const json::object& ops, Console& out) {
  if (ops.empty()) return;
  std::vector<Row> rows;
  for (const auto& op : ops) rows.push_back({op.key(), Grouped(op.value().as_uint64())});
  rows.resize(out.Shown(rows.size(), 8));
  out.Line();
  out.Table({"OP", "NODES"}, rows, "  ");
  out.NoteOmitted(ops.size() - rows.size(), "  ");
}

void PrintStatus(std::string_view name, const json::object& status, Console& out) {
  std::vector<Row> rows;
  const auto add = [&rows](const char* label, const Text& value) {
    if (!value.empty()) rows.push_back({Dim(label), value});
  };
  add("Format", DescribeFile(status));
  add("Tags", out.Join(Strings(status, "tags")));
  add("Signatures", SignatureKeys(status, out));
  add("Graph",
      Counts(status,
             {{"nodes", "node"}, {"edges", "edge"}, {"functions", "function"}, {"loops", "loop"}},
             out));
  add("Signature",
      Counts(
          status,
          {{"inputs", "input"}, {"outputs", "output"}, {"table_initializers", "table initializer"}},
          out) +
          Dim(status.at("signature_pinned").as_bool() ? "" : " (derived)"));
  if (const std::uint64_t all = Number(status, "replacements")) {
    const std::uint64_t pending = Number(status, "pending");
    add("Replacements", Grouped(all - pending) + " of " + Grouped(all) + " replaced" +
                            (pending > 0 ? ", " + Yellow(Grouped(pending) + " pending") : Text()));
  }
  if (const auto unknown = Strings(status, "unknown_ops"); !unknown.empty()) {
    add("Unknown ops", Yellow(out.Join(unknown)));
  }
  add("Memory", ByteSize(Number(status, "memory_bytes")));
  out.Line(Bold(name) + AtRevision(status));
  out.Table({}, rows, "  ");
  PrintTypes("INPUT", status.at("input_types").as_object(), Number(status, "inputs"), out);
  PrintTypes("OUTPUT", status.at("output_types").as_object(), Number(status, "outputs"), out);
  PrintOps(status.at("ops").as_object(), out);
}

Exit Status(Context& context) {
  const json::object answer = context.Graph().Ask("status");
  return context.Show(answer,
                      [&](Console& out) { PrintStatus(context.args().operands[0], answer, out); });
}

Exit Node(Context& context) {
  client::Graph graph = context.Graph();
  return ShowStreamed(context, graph, {"node", "nodes", context.Targets()},
                      [&](std::string_view /*node*/, client::AnswerReader& answer) {
                        PrintIndented([&answer] { return answer.Read(); }, context.out());
                      });
}

void PrintReplacements(const json::array& replacements, Console& out) {
  const std::size_t shown = out.Shown(replacements.size(), 8);
  for (std::size_t i = 0; i < shown; ++i) {
    const json::object& entry = replacements[i].as_object();
    out.Line("  " + Cyan(String(entry, "tensor")));
    if (const std::string_view analyzer = String(entry, "analyzer"); !analyzer.empty()) {
      const Text label = Dim("    analyzer  ");
      out.Line(label + out.Clip(analyzer, label.width()));
    }
    out.List(Strings(entry, "needs"), Dim("    needs     "));
  }
  out.NoteOmitted(replacements.size() - shown, "  ");
}

void PrintSignature(const json::object& signature, Console& out) {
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
  const auto rows_of = [&](const char* key) {
    std::vector<Row> rows;
    if (const json::object* entries = signature.at(key).if_object()) {
      for (const auto& [name, value] : *entries) {
        rows.push_back(
            {Cyan(name), value.is_array() ? out.Join(Strings(value)) : Text(value.as_string())});
      }
    } else {
      for (const std::string_view name : Strings(signature, key)) rows.push_back({name});
    }
    return rows;
  };
  section("Inputs", rows_of("inputs"));
  section("Outputs", rows_of("outputs"));
  if (const json::array& all = signature.at("replacements").as_array(); !all.empty()) {
    heading("Replacements");
    PrintReplacements(all, out);
  }
  section("Table initializers", rows_of("table_initializers"));
  section("Captures", rows_of("captures"));
  section("Digests", rows_of("digests"));
  if (first) out.Line("The signature is empty.");
}

Exit Signature(Context& context) {
  const json::object answer = context.Graph().Ask("signature");
  return context.Show(
      answer, [&](Console& out) { PrintSignature(answer.at("signature").as_object(), out); });
}

}  // namespace

extern constexpr Command kStatus{
    .name = "status",
    .operands = "G",
    .summary = "Sum up a graph or a file",
    .details =
        "Shows its format and size, the types of its inputs and outputs, its commonest ops, and "
        "what is still pending.",
    .examples = "phasor status census\nphasor status ./saved_model",
    .paths = Paths::kAsGraph,
    .run = Status,
};

extern constexpr Command kNode{
    .name = "node",
    .operands = "G NODE...",
    .summary = "Show the definitions of nodes",
    .details = "Each is a NodeDef in protobuf's JSON form, with the node's id.",
    .examples =
        "phasor node census gain/capped\nphasor order census | head -3 | phasor node census -",
    .paths = Paths::kAsGraph,
    .run = Node,
};

extern constexpr Command kSignature{
    .name = "signature",
    .operands = "G",
    .summary = "Show the inputs, outputs and analyzers in force",
    .details = "The JSON can be edited, and given to `phasor load --signature`.",
    .examples = "phasor signature census\nphasor signature ./saved_model --json > signature.json",
    .paths = Paths::kAsGraph,
    .run = Signature,
};

}  // namespace phasor::cli
