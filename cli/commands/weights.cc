// weights: where a model's bytes are.
#include "cli/context.h"
#include "text/format.h"

namespace phasor::cli {
namespace {

/// Enough to tell two weights apart by eye.
constexpr std::size_t kDigestDigitsShown = 8;

void PrintWeights(capnp::List<rpc::Weight>::Reader weights, Console& out) {
  if (weights.size() == 0) return out.Line("There are no variables and no large constants.");
  std::uint64_t bytes = 0;
  std::uint64_t served = 0;
  for (const auto weight : weights) {
    bytes += weight.getBytes();
    if (weight.getSignatures().size() > 0) served += weight.getBytes();
  }
  const std::size_t shown = out.Shown(weights.size(), Console::kMaxRows);
  std::vector<Row> rows;
  for (capnp::uint i = 0; i < shown; ++i) {
    const auto weight = weights[i];
    std::vector<std::int64_t> shape;
    for (const std::int64_t size : weight.getShape()) shape.push_back(size);
    Row& row =
        rows.emplace_back(Row{Cyan(ViewOf(weight.getName())),
                              std::format("{}[{}]", ViewOf(weight.getDtype()), Join(shape, ",")),
                              ByteSize(weight.getBytes()),
                              Dim(ViewOf(weight.getDigest()).substr(0, kDigestDigitsShown))});
    const auto signatures = Strings(weight.getSignatures());
    if (served > 0) row.push_back(signatures.empty() ? Dim("none") : out.Join(signatures));
  }
  Row header = {"WEIGHT", "TYPE", "SIZE", "DIGEST"};
  if (served > 0) header.emplace_back("READ BY");
  out.Table(header, rows);
  out.NoteOmitted(weights.size() - shown, "");
  out.Line();
  out.Line(Count(weights.size(), "weight") + ", " + ByteSize(bytes) +
           (served > 0 && served < bytes ? "; signatures read " + ByteSize(served) : ""));
}

Exit ListWeights(Context& context) {
  const auto answer = typed::Ask(context.Graph(), &GraphCall::weightsRequest);
  return context.Show(answer, [&](Console& out) { PrintWeights(answer.getWeights(), out); });
}

constexpr Command kWeightRows[] = {
    {
        .name = "weights",
        .operands = "G",
        .summary = "List a model's weights, largest first",
        .details = "Shows each variable of the checkpoint, or each large constant of a frozen "
                   "graph, with a digest of its contents and the signatures that read it.",
        .examples = "phasor weights ./saved_model\nphasor weights frozen.pb --json",
        .paths = Paths::kAsGraph,
        .run = ListWeights,
    },
};

}  // namespace

extern constexpr Commands kWeightCommands = kWeightRows;

}  // namespace phasor::cli
