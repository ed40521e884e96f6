#include "engine/questions/watcher.h"

#include <unordered_map>

#include "engine/explain.h"
#include "engine/graph/names.h"
#include "engine/progress.h"
#include "engine/served/locate.h"

namespace phasor {
namespace {

enum class TargetState : std::uint8_t { kAbsent, kReady, kBlocked, kError };
enum class JobState : std::uint8_t { kAbsent, kReplaced, kRunnable, kBlocked };

/// What was last said of a name, which may be a target, a replacement or both.
struct Said {
  TargetState target = TargetState::kAbsent;
  ErrorKind error = ErrorKind::kUsage;
  JobState job = JobState::kAbsent;
  bool stale = false;
  Digest key;

  bool operator==(const Said&) const = default;
  bool exists() const { return target != TargetState::kAbsent || job != JobState::kAbsent; }
};

struct Subject {
  std::string name;
  bool is_target = false;
  /// Empty for a target that does not exist at present.
  std::vector<VertexId> components;
  VertexId replacement = VertexId::kNone;
  Said said;
};

}  // namespace

class Watcher::Impl {
 public:
  explicit Impl(std::vector<std::string> targets) : targets_(std::move(targets)) {}

  std::optional<WatchLine> Poll(Engine& engine) {
    EngineState& state = engine.state();
    Settle(state);
    const Uncancellable uncancellable(state.meter);
    WatchLine line = {.revision = engine.revision(), .snapshot = !std::exchange(started_, true)};
    const auto changed = state.feed.Since(cursor_);
    if (changed && !(state.feed.EditedSince(cursor_) && TargetsMoved(engine))) {
      for (const std::uint32_t index : dependents_.In(*changed))
        Update(state, subjects_[index], line);
    } else {
      Resubscribe(engine, line);
      for (Subject& subject : subjects_) Update(state, subject, line);
    }
    cursor_ = state.feed.Follow();
    const bool silent = line.ready.empty() && line.blocked.empty() && line.runnable.empty() &&
                        line.replaced.empty() && line.stale.empty() && line.gone.empty();
    if (silent && !line.snapshot) return std::nullopt;
    return line;
  }

 private:
  /// Nodes come and go without the signature changing, unless it names them.
  bool TargetsMoved(Engine& engine) const {
    return std::any_of(subjects_.begin(), subjects_.begin() + named_count_,
                       [&](const Subject& subject) {
                         return TryResolveAtTopLevel(engine, subject.name) != subject.components;
                       });
  }

  void Resubscribe(Engine& engine, WatchLine& line) {
    const Graph& graph = engine.state().graph;
    std::vector<Subject> old = std::exchange(subjects_, {});
    std::unordered_map<std::string, std::uint32_t> index;
    const auto subject_for = [&](const std::string& name) -> Subject& {
      const auto [at, added] = index.emplace(name, subjects_.size());
      if (added) subjects_.push_back({name});
      return subjects_[at->second];
    };
    const auto follow = [&](const std::string& name, std::vector<VertexId> components) {
      Subject& subject = subject_for(name);
      subject.is_target = true;
      subject.components = std::move(components);
    };
    for (const std::string& target : targets_) follow(target, TryResolveAtTopLevel(engine, target));
    named_count_ = static_cast<std::ptrdiff_t>(subjects_.size());
    const auto follow_edges = [&](VertexKind kind, std::size_t first, std::size_t count) {
      for (const VertexId id : graph.All(kind)) {
        for (const Edge& edge : graph.Edges(id).subspan(first, count)) {
          follow(NameOf(graph, edge.endpoint()), {graph.Resolve(edge.endpoint())});
        }
      }
    };
    if (targets_.empty()) {
      follow_edges(VertexKind::kOutput, 0, std::dynamic_extent);
      follow_edges(VertexKind::kReplacement, 1, std::dynamic_extent);
      follow_edges(VertexKind::kInitializer, 0, 1);
    }
    for (const VertexId id : graph.All(VertexKind::kReplacement)) {
      subject_for(NameOf(graph, id)).replacement = id;
    }

    for (Subject& subject : old) {
      if (const auto kept = index.find(subject.name); kept != index.end()) {
        subjects_[kept->second].said = subject.said;
      } else if (subject.said.exists()) {
        line.gone.push_back(std::move(subject.name));
      }
    }
    // The feed names a replacement also when its needs change.
    dependents_.Clear();
    for (std::uint32_t i = 0; i < subjects_.size(); ++i) {
      for (const VertexId id : subjects_[i].components) dependents_.Add(id, i);
      if (subjects_[i].replacement != VertexId::kNone) dependents_.Add(subjects_[i].replacement, i);
    }
  }

  static Said Observe(EngineState& state, const Subject& subject) {
    Said now;
    if (!subject.components.empty()) {
      const Findings findings = FindingsOf(state, subject.components);
      now.target = findings.ready() ? TargetState::kReady : TargetState::kBlocked;
      if (findings.has_error()) {
        now.target = TargetState::kError;
        now.error = findings.error();
      }
    }
    const VertexId id = subject.replacement;
    if (id == VertexId::kNone) return now;
    now.stale = state.ledger.IsStale(id);
    now.job = state.ledger.IsReplaced(id) ? JobState::kReplaced : JobState::kBlocked;
    if (IsRunnable(state, id)) {
      now.job = JobState::kRunnable;
      now.key = state.fingerprints.KeyOf(id);
    }
    return now;
  }

  static void Update(EngineState& state, Subject& subject, WatchLine& line) {
    const Said now = Observe(state, subject);
    const Said before = std::exchange(subject.said, now);
    const std::string& name = subject.name;
    if (line.snapshot && subject.is_target && !now.exists()) line.gone.push_back(name);
    if (now == before) return;
    // A name may be both a target and a replacement. If it ceases to be one of them, it is reported
    // as gone, and then again in its remaining role.
    const bool lost_role = (now.target == TargetState::kAbsent && before.target != now.target) ||
                           (now.job == JobState::kAbsent && before.job != now.job);
    if (lost_role) line.gone.push_back(name);

    if (now.target == TargetState::kReady) line.ready.push_back(name);
    if (now.target >= TargetState::kBlocked || now.job == JobState::kBlocked) {
      line.blocked.push_back(name);
    }
    if (now.target == TargetState::kError) {
      line.errors.push_back({name, *Explain(state, subject.components).error});
    }
    if (now.job == JobState::kReplaced) line.replaced.push_back(name);
    if (now.stale && !before.stale) line.stale.push_back(name);
    if (now.job == JobState::kRunnable) {
      line.runnable.push_back(name);
      line.jobs.push_back(DescribeJob(state, subject.replacement));
    }
  }

  std::vector<std::string> targets_;
  /// The subjects of `targets_` come first.
  std::vector<Subject> subjects_;
  std::ptrdiff_t named_count_ = 0;
  DependentIndex dependents_;
  ChangeFeed::Cursor cursor_;
  bool started_ = false;
};

Watcher::Watcher(std::vector<std::string> targets)
    : impl_(std::make_unique<Impl>(std::move(targets))) {}
Watcher::~Watcher() = default;
Watcher::Watcher(Watcher&& other) noexcept = default;
Watcher& Watcher::operator=(Watcher&& other) noexcept = default;

std::optional<WatchLine> Watcher::Poll(Engine& engine) { return impl_->Poll(engine); }

}  // namespace phasor
