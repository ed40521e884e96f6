#include "engine/lineage/reach.h"

namespace phasor {

Reach::Reach(AnalysisContext context, Section section)
    : Memo(context, Mode::kLazy, section),
      sets_name_(std::string(section.name) + ".sets"),
      version_(section.version) {}

SetId Reach::Compute(VertexId id) {
  SetId set = Counts(id) ? sets_.Single(static_cast<std::uint32_t>(id)) : SetId::kEmpty;
  for (const Edge& edge : graph_.Edges(id)) {
    if (edge.IsDependency() && Reads(edge)) set = sets_.Union(set, Peek(edge.parent));
  }
  return set;
}

SetId Reach::UnionOf(std::span<const VertexId> starts) {
  SetId set = SetId::kEmpty;
  for (const VertexId id : starts) set = sets_.Union(set, Get(id));
  return set;
}

std::vector<VertexId> Reach::Members(std::span<const VertexId> starts) {
  std::vector<VertexId> members;
  for (const std::uint32_t element : sets_.Elements(UnionOf(starts)))
    members.push_back(VertexId{element});
  return members;
}

void Reach::Invalidate(const Changes& changes) {
  // Edits leave unused sets behind. They are freed by computing everything again, which is done so
  // seldom that it costs no more than making them did.
  constexpr std::size_t kTriesPerVertex = 16;
  if (sets_.size() > kTriesPerVertex * (graph_.capacity() + 1024)) {
    sets_.Clear();
    Forget();
  }
  Memo::Invalidate(changes);
}

void Reach::Save(SnapshotWriter& writer) const {
  Memo::Save(writer);
  sets_.Save(writer, {sets_name_, version_});
}

void Reach::Restore(SnapshotReader& reader) {
  if (sets_.Restore(reader, {sets_name_, version_})) Memo::Restore(reader);
}

bool NeededInputs::Reads(const Edge& edge) const {
  const VertexKind reader = graph_.Kind(edge.reader);
  return reader == VertexKind::kNode ? edge.IsInput()
                                     : reader == VertexKind::kFeed && edge.kind == EdgeKind::kRole;
}

bool Sources::Reads(const Edge& edge) const {
  return graph_.IsNode(edge.reader) ? edge.IsInput() : edge.kind == EdgeKind::kOwner;
}

}  // namespace phasor
