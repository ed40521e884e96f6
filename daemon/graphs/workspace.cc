#include "daemon/graphs/workspace.h"

#include <malloc.h>

#include <utility>

#include "daemon/process/log.h"
#include "engine/base/wording.h"
#include "engine/state.h"

namespace phasor {

Workspace::Workspace(std::string name, Lifetime lifetime, storage::Store* store)
    : name_(std::move(name)), lifetime_(lifetime), store_(store) {}

Engine& Workspace::engine() {
  if (!engine_) Open();
  return *engine_;
}

storage::GraphFile* Workspace::file() {
  engine();
  return file_.get();
}

void Workspace::Open() {
  if (lifetime_ == Lifetime::kTemporary) {
    if (drops_ > 0) Refuse(ErrorKind::kUnknownGraph, "this temporary graph has ended");
    return Adopt(Engine());
  }
  if (lifetime_ == Lifetime::kCache) {
    Refuse(ErrorKind::kUnknownGraph, "the daemon holds no current copy of {}; load it", name_);
  }
  RequireStored();
  storage::OpenedGraph opened = OrRefuse(store_->Open(name_));
  for (const std::string& section : opened.damaged_memos) {
    LogWarning("graph {}: {} is damaged, and will be computed again", name_, section);
  }
  LogInfo("opened graph {} at revision {}", name_, opened.engine.revision());
  file_ = std::move(opened.file);
  Adopt(std::move(opened.engine));
}

void Workspace::RequireStored() const {
  if (store_->Contains(name_)) return;
  const std::vector<std::string> names = OrRefuse(store_->Names());
  Suggester suggester(name_);
  for (const std::string& name : names) suggester.Consider(name);
  Refuse(ErrorKind::kUnknownGraph, "there is no graph '{}'{}", name_,
         suggester.Hint("; `phasor graphs` lists them"));
}

void Workspace::Adopt(Engine engine) { engine_.emplace(std::move(engine)).SetCancelFlag(cancel_); }

bool Workspace::Exists() const {
  return engine_ || (lifetime_ == Lifetime::kDurable && store_->Contains(name_));
}

std::shared_ptr<storage::NewFile> Workspace::BeginFile(const Graph& graph) {
  if (lifetime_ != Lifetime::kDurable) return nullptr;
  return OrRefuse(store_->Begin(name_, graph));
}

void Workspace::Create(Engine engine, std::shared_ptr<storage::NewFile> fresh) {
  if (Exists()) {
    Refuse(ErrorKind::kGraphExists, "there is already a graph '{}'; drop it, or use another name",
           name_);
  }
  if (lifetime_ == Lifetime::kDurable) {
    file_ = OrRefuse(store_->Create(name_, engine, std::move(fresh)));
    ++work_done_.snapshots;
    LogInfo("created graph {} with {} nodes", name_, engine.node_count());
  }
  Adopt(std::move(engine));
  ++changes_;
  // A large signature leaves its strings behind, in the middle of the heap.
  constexpr std::uint32_t kManyNodes = 200'000;
  if (engine_->node_count() > kManyNodes) malloc_trim(0);
}

void Workspace::RequireWritable() const {
  if (!is_copy()) return;
  Refuse(ErrorKind::kUsage, "{} is a file, which is only read; load it under a name to change it",
         name_);
}

Result<Revision> Workspace::Apply(std::string batch) {
  RequireWritable();
  const Revision before = engine().revision();
  Result<Revision> after = engine().Apply(batch);
  if (after && *after != before) Record(std::move(batch));
  return after;
}

void Workspace::Record(std::string batch) {
  ++changes_;
  ++work_done_.revisions;
  if (!file_) return;
  group_.batches.push_back(std::move(batch));
  group_.revision = engine().revision();
  group_.nodes = engine().node_count();
}

void Workspace::Record(storage::Origin origin) {
  if (!file_) return;
  if (!group_.origins.empty() && group_.origins.back().stream == origin.stream) {
    group_.origins.pop_back();
  }
  group_.origins.push_back(origin);
}

storage::Group Workspace::TakeGroup() { return std::exchange(group_, {}); }

void Workspace::Drop() {
  if (lifetime_ != Lifetime::kDurable) engine();
  Discard();
  if (lifetime_ == Lifetime::kDurable) {
    RequireStored();
    OrRefuse(store_->Drop(name_));
    LogInfo("dropped graph {}", name_);
  }
  recomputed_before_drop_ = work_done_.recomputed;
  ++drops_;
  ++changes_;
}

void Workspace::Close() {
  if (file_) {
    const Result<void> saved = file_->Capture(engine()).and_then(
        [this](auto capture) { return file_->Write(std::move(capture)); });
    if (!saved) LogWarning("graph {}: closed without a snapshot: {}", name_, saved.error().message);
    LogInfo("closed graph {}", name_);
  }
  Discard();
}

void Workspace::Discard() {
  if (!engine_) return;
  // With no file behind it, the graph is gone for good.
  if (lifetime_ != Lifetime::kDurable) ++drops_;
  work_done_ = work_done();
  group_ = {};
  file_.reset();
  engine_.reset();
  malloc_trim(0);
}

void Workspace::RequireSameGraph(std::optional<std::uint64_t>& identity) {
  if (identity.value_or(drops_) != drops_) {
    Refuse(ErrorKind::kUnknownGraph, "the graph '{}' has been dropped", name_);
  }
  engine();
  identity = drops_;
}

void Workspace::SetCancelFlag(const std::atomic<bool>* flag) {
  cancel_ = flag;
  if (engine_) engine_->SetCancelFlag(flag);
}

WorkDone Workspace::work_done() const {
  WorkDone total = work_done_;
  if (engine_) {
    total.recomputed += engine_->recomputed();
    total.memo_hits += engine_->memo_hits();
  }
  return total;
}

}  // namespace phasor
