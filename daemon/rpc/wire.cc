#include "daemon/rpc/wire.h"

namespace phasor {
namespace {

using NamedTensorsList = capnp::List<rpc::Signature::NamedTensors>;

std::vector<NamedTensors> ReadNamedTensors(NamedTensorsList::Reader from) {
  std::vector<NamedTensors> entries;
  for (const auto entry : from)
    entries.push_back({Copy(entry.getName()), Copy(entry.getTensors())});
  return entries;
}

void FillNamedTensors(NamedTensorsList::Builder to, const std::vector<NamedTensors>& entries) {
  for (capnp::uint i = 0; const NamedTensors& entry : entries) {
    auto out = to[i++];
    out.setName(AsText(entry.name));
    Fill(out.initTensors(entry.tensors.size()), entry.tensors);
  }
}

}  // namespace

std::vector<std::string> Copy(TextList::Reader texts) {
  std::vector<std::string> copies;
  copies.reserve(texts.size());
  for (const capnp::Text::Reader text : texts) copies.push_back(Copy(text));
  return copies;
}

Signature ReadSignature(rpc::Signature::Reader from) {
  Signature signature{.inputs = ReadNamedTensors(from.getInputs()),
                      .outputs = ReadNamedTensors(from.getOutputs()),
                      .table_initializers = Copy(from.getTableInitializers()),
                      .captures = Copy(from.getCaptures())};
  for (const auto entry : from.getReplacements()) {
    signature.replacements.push_back(
        {Copy(entry.getTensor()), Copy(entry.getNeeds()), Copy(entry.getAnalyzer())});
  }
  for (const auto entry : from.getDigests()) {
    signature.digests.push_back({Copy(entry.getTensor()), Copy(entry.getDigest())});
  }
  if (from.getFunctionGraph()) signature.function_graph = true;
  return signature;
}

void Fill(rpc::Refusal::Builder to, const Error& error) {
  to.setError(AsText(std::string(KindName(error.kind))));
  to.setMessage(AsText(error.message));
}

void Fill(rpc::Signature::Builder to, const Signature& signature) {
  FillNamedTensors(to.initInputs(signature.inputs.size()), signature.inputs);
  FillNamedTensors(to.initOutputs(signature.outputs.size()), signature.outputs);
  auto replacements = to.initReplacements(signature.replacements.size());
  for (capnp::uint i = 0; const ReplacementEntry& entry : signature.replacements) {
    auto out = replacements[i++];
    out.setTensor(AsText(entry.tensor));
    Fill(out.initNeeds(entry.needs.size()), entry.needs);
    if (!entry.analyzer.empty()) out.setAnalyzer(AsText(entry.analyzer));
  }
  Fill(to.initTableInitializers(signature.table_initializers.size()), signature.table_initializers);
  Fill(to.initCaptures(signature.captures.size()), signature.captures);
  auto digests = to.initDigests(signature.digests.size());
  for (capnp::uint i = 0; const DigestEntry& entry : signature.digests) {
    auto out = digests[i++];
    out.setTensor(AsText(entry.tensor));
    out.setDigest(AsText(entry.digest));
  }
  to.setFunctionGraph(signature.function_graph.value_or(false));
}

void Fill(capnp::List<rpc::Job>::Builder to, const std::vector<Job>& jobs) {
  for (capnp::uint i = 0; const Job& job : jobs) {
    auto out = to[i++];
    out.setTensor(AsText(job.tensor));
    out.setAnalyzer(AsText(job.analyzer));
    Fill(out.initNeeds(job.needs.size()), job.needs);
    out.setKey(AsText(job.key));
  }
}

void Fill(capnp::List<rpc::TargetError>::Builder to, const std::vector<TargetError>& errors) {
  for (capnp::uint i = 0; const TargetError& error : errors) {
    auto out = to[i++];
    out.setTarget(AsText(error.target));
    Fill(out.initRefusal(), error.error);
  }
}

void Fill(rpc::TextEntry::Builder to, const std::optional<std::string>& text) {
  if (text) to.setValue(AsText(*text));
}

void Fill(rpc::JsonEntry::Builder to, const std::optional<std::string>& json) {
  if (json) to.setValue(AsText(*json));
}

}  // namespace phasor
