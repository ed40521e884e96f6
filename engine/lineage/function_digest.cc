#include "engine/lineage/function_digest.h"

#include <algorithm>

#include "engine/base/sorted.h"
#include "engine/graph/function_uses.h"
#include "engine/lineage/body_ports.h"
#include "engine/lineage/merkle.h"
#include "engine/lineage/op_digest.h"
#include "engine/tensorflow/fields.h"

namespace phasor {
namespace {

void AddArgs(std::span<const tf::ArgFacts> args, Hasher& hasher) {
  hasher.Number(static_cast<std::int64_t>(args.size()));
  for (const tf::ArgFacts& arg : args) {
    hasher.Number(static_cast<std::int64_t>(arg.type)).Number(arg.is_ref ? 1 : 0);
    hasher.Text(arg.type_attr).Text(arg.number_attr).Text(arg.type_list_attr);
  }
}

class BodyHasher {
 public:
  BodyHasher(const tf::Function& function, const Graph& graph, const CalleeDigests& callees,
             IdentityNames names)
      : function_(function),
        catalog_(graph.catalog()),
        callees_(callees),
        names_(names),
        ports_(graph) {}

  FunctionDigest Run() {
    std::vector<std::uint32_t> effects;
    merkle_nodes_.reserve(function_.nodes.size() + 1);
    for (const tf::BodyNode& node : function_.nodes) {
      if (AddNode(node)) effects.push_back(merkle_nodes_.size() - 1);
    }
    result_.stateful = !effects.empty();
    for (const tf::BodyRef& ref : function_.control_returns) {
      if (ref.kind == tf::BodyRef::Kind::kNode) effects.push_back(ref.index);
    }
    SortUnique(effects);

    MerkleNode& returned = merkle_nodes_.emplace_back(MerkleNode{DigestSignature()});
    for (const tf::BodyRef& ref : function_.returns) AddInput(ref, false, returned);
    const std::vector<Digest> digests = HashTogether(merkle_nodes_);

    // Two effects that are written alike happen twice, so repeats are kept.
    std::vector<Digest> effect_digests;
    effect_digests.reserve(effects.size());
    for (const std::uint32_t node : effects) effect_digests.push_back(digests[node]);
    std::ranges::sort(effect_digests);
    Hasher hasher("function");
    hasher.Add(digests.back());
    for (const Digest& digest : effect_digests) hasher.Add(digest);
    result_.digest = hasher.Finish();
    return result_;
  }

 private:
  Digest DigestSignature() const {
    Hasher hasher("signature");
    AddArgs(function_.signature.inputs, hasher);
    AddArgs(function_.signature.outputs, hasher);
    hasher.Add(DigestAttrs(function_.attrs));
    for (const std::vector<tf::Attr>& attrs : function_.argument_attrs) {
      hasher.Add(DigestAttrs(attrs));
    }
    for (const tf::AttrFacts& attr : function_.signature.attrs) {
      hasher.Text(attr.name).Text(attr.default_value.value_or(tf::AttrValue()).bytes());
    }
    return hasher.Finish();
  }

  /// True if the node has side effects.
  bool AddNode(const tf::BodyNode& node) {
    OpDigest op = DigestOp(node.definition, catalog_);
    MerkleNode merkle_node = {.own = op.digest, .name = node.name};
    const bool merges = tf::ClassOf(node.definition.op) == tf::OpClass::kMerge;
    for (const tf::BodyRef& ref : node.inputs) AddInput(ref, merges, merkle_node);
    for (const FunctionUse& use : FunctionsNamed(node.definition)) {
      const FunctionDigest callee = callees_(use.name);
      merkle_node.merkle_inputs.push_back({callee.digest});
      op.has_identity |= callee.has_identity;
      op.stateful |= callee.stateful;
    }
    if (op.has_identity && names_ == IdentityNames::kCount) {
      const std::string_view shared = SharedName(node.definition);
      merkle_node.own = Hasher("identity")
                            .Add(merkle_node.own)
                            .Text(shared.empty() ? node.name : shared)
                            .Finish();
      result_.has_identity |= shared.empty();
    }
    merkle_nodes_.push_back(std::move(merkle_node));
    return op.stateful;
  }

  void AddInput(const tf::BodyRef& ref, bool merges, MerkleNode& merkle_node) {
    MerkleInput merkle_input = {.port = ref.output_index, .ordered = !ref.control};
    if (ref.kind == tf::BodyRef::Kind::kNode) {
      const std::string_view op = function_.nodes[ref.index].definition.op;
      merkle_input.member = ref.index;
      merkle_input.closes_loop = merges && tf::ClassOf(op) == tf::OpClass::kNextIteration;
      // The names of a function's results do not count, so these go by number where they can.
      if (const std::optional<std::int32_t> port = ports_.PortOf(function_, ref)) {
        merkle_input.port = *port;
      } else {
        merkle_node.own = Hasher()
                              .Add(merkle_node.own)
                              .Number(std::ssize(merkle_node.merkle_inputs))
                              .Text(ref.output_arg)
                              .Finish();
      }
    } else {
      const bool is_argument = ref.kind == tf::BodyRef::Kind::kArgument;
      merkle_input.digest =
          Hasher("argument").Number(is_argument ? std::int64_t{ref.index} : -1).Finish();
    }
    merkle_node.merkle_inputs.push_back(merkle_input);
  }

  const tf::Function& function_;
  const tf::OpCatalog& catalog_;
  const CalleeDigests& callees_;
  IdentityNames names_;
  BodyPorts ports_;
  std::vector<MerkleNode> merkle_nodes_;
  FunctionDigest result_;
};

}  // namespace

FunctionDigest DigestFunction(std::string_view function_def, const Graph& graph,
                              const CalleeDigests& callees, IdentityNames names) {
  const tf::Function function = tf::ParseFunction(function_def);
  FunctionDigest result = BodyHasher(function, graph, callees, names).Run();
  const std::string unknown = UnknownFunctionFields(function_def);
  if (!unknown.empty()) result.digest = Hasher().Add(result.digest).Text(unknown).Finish();
  return result;
}

}  // namespace phasor
