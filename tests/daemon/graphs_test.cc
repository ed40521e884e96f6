// Hosted graphs on a real store, with the test choosing which background job runs next.

#include <sys/resource.h>

#include <csignal>
#include <deque>
#include <random>

#include "daemon/graphs/registry.h"
#include "engine/graph/names.h"
#include "engine/state.h"
#include "tests/support/catch.h"
#include "tests/support/temporary_folder.h"

namespace phasor {
namespace {

using Hosted = std::shared_ptr<HostedGraph>;
using Answers = std::vector<std::string>;

class ManualScheduler final : public Scheduler {
 public:
  void Offload(std::function<void()> work, std::function<void()> then) override {
    jobs_.emplace_back(std::move(work), std::move(then));
  }

  std::size_t waiting() const { return jobs_.size(); }

  void Run(std::size_t index) {
    const auto [work, then] = std::move(jobs_.at(index));
    jobs_.erase(jobs_.begin() + index);
    work();
    then();
  }

  void RunAll() {
    while (!jobs_.empty()) Run(0);
  }

 private:
  std::deque<std::pair<std::function<void()>, std::function<void()>>> jobs_;
};

/// While it exists, no file can be written.
class FullDisk {
 public:
  FullDisk() {
    std::signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit none{0, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &none);
  }
  ~FullDisk() { setrlimit(RLIMIT_FSIZE, &before_); }

 private:
  rlimit before_{};
};

struct Scenario {
  explicit Scenario(Budget budget = {.memory_bytes = 1 << 30}, storage::SnapshotPolicy policy = {})
      : store(OrRefuse(storage::Store::At(folder.path(), policy))),
        registry(scheduler, store.get(), budget) {}
  ~Scenario() { scheduler.RunAll(); }

  /// A task that leaves what `work` returned, or its error's kind, in `answers`.
  Task Answering(Pace pace, std::function<std::string(Workspace&)> work) {
    auto answer = std::make_shared<std::string>();
    return {.pace = pace,
            .work = [answer, work = std::move(work)](Workspace& graph) { *answer = work(graph); },
            .done =
                [this, answer](const Result<void>& result) {
                  answers.emplace_back(result ? *answer : KindName(result.error().kind));
                }};
  }

  Hosted Create(std::string_view name) {
    Hosted graph = OrRefuse(registry.Durable(name));
    graph->Submit(Answering(Pace::kLong, [](Workspace& workspace) {
      workspace.Create(Engine());
      return "created";
    }));
    REQUIRE(Finish() == Answers{"created"});
    return graph;
  }

  void Put(const Hosted& graph, const std::string& node) {
    graph->Submit(Answering(Pace::kBrief, [node](Workspace& workspace) {
      Batch batch;
      batch.Put(node, {.op = "NoOp"}, {});
      return std::format("put {}", OrRefuse(workspace.Apply(batch.bytes())));
    }));
  }

  Task Count() {
    return Answering(Pace::kLong, [](Workspace& workspace) {
      return std::format("{} nodes", workspace.engine().node_count());
    });
  }

  Answers Finish() {
    scheduler.RunAll();
    return std::exchange(answers, {});
  }

  const GraphMetrics& metrics() { return registry.host().metrics; }

  TemporaryFolder folder;
  std::unique_ptr<storage::Store> store;
  ManualScheduler scheduler;
  Registry registry;
  Answers answers;
};

TEST_CASE("nothing is answered before it is durable, and later edits share one commit") {
  Scenario s;
  const Hosted g = s.Create("g");
  s.Put(g, "a");
  s.scheduler.Run(0);
  // Job 0 is now the first commit. Hold it back, and run all the others.
  s.Put(g, "b");
  s.Put(g, "c");
  g->Submit(s.Count());
  while (s.scheduler.waiting() > 1) s.scheduler.Run(1);
  CHECK(s.metrics().revisions == 3);
  CHECK(s.answers.empty());

  s.scheduler.Run(0);
  CHECK(s.answers == Answers{"put 1"});
  CHECK(s.Finish() == Answers{"put 1", "put 2", "put 3", "3 nodes"});
  CHECK(s.metrics().commits == 2);
}

TEST_CASE("a shortcut needs no other thread, but still waits for the disk") {
  Scenario s;
  const Hosted g = s.Create("g");
  const auto ask = [&] {
    g->Submit({.work = [](Workspace& workspace) { workspace.engine().Propagate(); },
               .done = [&](const Result<void>&) { s.answers.emplace_back("asked"); },
               .shortcut = [](Engine&) { return true; }});
  };
  s.Put(g, "a");
  s.scheduler.Run(0);
  ask();
  CHECK(s.answers.empty());
  CHECK(s.Finish() == Answers{"put 1", "asked"});
  ask();
  CHECK(s.answers == Answers{"asked"});
}

TEST_CASE("a failed commit refuses all that saw it, and the graph is read from disk again") {
  Scenario s;
  const Hosted g = s.Create("g");
  s.Put(g, "kept");
  REQUIRE(s.Finish() == Answers{"put 1"});

  s.Put(g, "lost");
  s.scheduler.Run(0);
  g->Submit(s.Count());
  s.scheduler.Run(1);
  s.Put(g, "under way");
  g->Submit(s.Count());
  {
    const FullDisk full;
    s.scheduler.Run(0);
  }
  s.Put(g, "later");
  CHECK(s.Finish() == Answers{"storage", "storage", "storage", "1 nodes", "put 2"});
}

TEST_CASE("a fault in a task discards the engine, and loses nothing that was stored") {
  Scenario s;
  const Hosted g = s.Create("g");
  s.Put(g, "a");
  g->Submit(s.Answering(Pace::kBrief, [](Workspace& workspace) -> std::string {
    Batch batch;
    batch.Put("half done", {.op = "NoOp"}, {});
    OrRefuse(workspace.engine().Apply(batch.bytes()));
    throw std::bad_alloc();
  }));
  g->Submit(s.Count());
  CHECK(s.Finish() == Answers{"put 1", "storage", "1 nodes"});
}

TEST_CASE("long work on one graph holds up no other") {
  Scenario s;
  const Hosted busy = s.Create("busy");
  const Hosted other = s.Create("other");
  busy->Submit(s.Count());
  s.Put(other, "n");
  other->Submit(s.Count());
  while (s.scheduler.waiting() > 1) s.scheduler.Run(1);
  CHECK(std::exchange(s.answers, {}) == Answers{"put 1", "1 nodes"});
  CHECK(s.Finish() == Answers{"0 nodes"});
}

TEST_CASE("a cancelled question does not run") {
  Scenario s;
  const Hosted g = s.Create("g");
  Task task = s.Count();
  task.cancel = std::make_shared<std::atomic<bool>>(true);
  g->Submit(task);
  g->Submit(s.Count());
  CHECK(s.Finish() == Answers{"usage", "0 nodes"});
}

TEST_CASE("a question that is busy with unknown names stops when it is cancelled") {
  Scenario s;
  const auto cancel = std::make_shared<std::atomic<bool>>(false);
  int refused = 0;
  Task task = s.Answering(Pace::kLong, [&](Workspace& workspace) {
    for (; refused < 100; ++refused) {
      *cancel = refused == 3;
      const auto found =
          Attempt([&] { return FindNode(workspace.engine().state().graph, "absent"); });
      CHECK(!found);
    }
    return "finished";
  });
  task.cancel = cancel;
  s.Create("g")->Submit(task);
  CHECK(s.Finish() == Answers{"usage"});
  CHECK(refused == 3);
}

TEST_CASE("a graph made again under its name is another graph") {
  Scenario s;
  const Hosted g = s.Create("g");
  std::optional<std::uint64_t> identity;
  const Task check = s.Answering(Pace::kBrief, [&](Workspace& workspace) {
    workspace.RequireSameGraph(identity);
    return "same";
  });
  g->Submit(check);
  g->Close();
  g->Submit(check);
  g->Submit(s.Answering(Pace::kAlone, [](Workspace& workspace) {
    workspace.Drop();
    return "dropped";
  }));
  CHECK(s.Finish() == Answers{"same", "same", "dropped"});
  s.Create("g")->Submit(check);
  CHECK(s.Finish() == Answers{"unknown-graph"});
}

TEST_CASE("the graph used longest ago is evicted, and opens again when asked") {
  Scenario s({.memory_bytes = 1 << 30, .open_graphs = 2});
  const Hosted a = s.Create("a");
  const Hosted b = s.Create("b");
  s.Put(b, "n");
  a->Submit(s.Count());
  s.Finish();
  const Hosted c = s.Create("c");
  CHECK((a->open() && !b->open() && c->open()));
  CHECK(s.metrics().evictions == 1);

  b->Submit(s.Count());
  CHECK(s.Finish() == Answers{"1 nodes"});
  CHECK((!a->open() && b->open() && c->open()));
  CHECK(s.metrics().memory_bytes == b->bytes() + c->bytes());
}

TEST_CASE("a cached file is read-only, and is forgotten when its stamp changes") {
  Scenario s;
  const Hosted first = s.registry.Cache("/model", "1");
  first->Submit(s.Count());
  first->Submit(s.Answering(Pace::kLong, [](Workspace& workspace) {
    workspace.Create(Engine());
    return "loaded";
  }));
  s.Put(first, "a");
  CHECK(s.Finish() == Answers{"unknown-graph", "loaded", "usage"});
  CHECK(s.registry.Cache("/model", "1") == first);
  s.registry.Cache("/model", "2")->Submit(s.Count());
  CHECK(s.Finish() == Answers{"unknown-graph"});
}

TEST_CASE("a copy stays while it is held, and afterwards only while it may be asked for again") {
  Scenario s;
  const auto load = [&s](std::string_view path, bool reusable) {
    Hosted copy = s.registry.Cache(path, "stamp", reusable);
    copy->Submit(s.Answering(Pace::kLong, [](Workspace& workspace) {
      workspace.Create(Engine());
      return "loaded";
    }));
    s.Finish();
    return copy;
  };
  using Paths = std::vector<std::string_view>;
  const Hosted held = load("/held", false);
  load("/fresh", false);
  for (const char* path : {"/deleted", "/unused", "/used"}) load(path, true);
  s.registry.Forget("/held");
  s.registry.Forget("/deleted");
  const auto start = Registry::Clock::now();
  s.registry.Tidy(start);
  CHECK(s.registry.UnheldCopies() == Paths{"/unused", "/used"});

  s.registry.Cache("/used", "stamp")->Submit(s.Count());
  s.Finish();
  s.registry.Tidy(start + kUnusedCopyLifetime);
  CHECK(s.registry.UnheldCopies() == Paths{"/used"});
  CHECK(s.metrics().open_graphs == 2);
}

TEST_CASE("graphs that are asked at once take turns to open their files") {
  constexpr std::uint32_t kFiles = 2;
  constexpr std::size_t kTasks = 60;
  for (const bool with_diffs : {false, true}) {
    for (unsigned seed = 0; seed < 5; ++seed) {
      CAPTURE(with_diffs, seed);
      Scenario s({.memory_bytes = 1 << 30, .open_files = kFiles});
      std::vector<Hosted> graphs;
      for (const char* name : {"a", "b", "c", "d", "e", "f"}) graphs.push_back(s.Create(name));
      std::mt19937 random(seed);
      const auto any = [&] { return graphs[random() % graphs.size()]; };
      std::uint32_t most_open = 0;
      for (std::size_t sent = 0; sent < kTasks || s.scheduler.waiting() > 0;) {
        if (s.scheduler.waiting() > 0 && (sent == kTasks || random() % 2 == 0)) {
          s.scheduler.Run(random() % s.scheduler.waiting());
        } else if (++sent % 3 == 0 && with_diffs) {
          const auto open_both = [](Workspace& a, Workspace& b) { a.engine(), b.engine(); };
          HostedGraph::SubmitToBoth(any(), any(), open_both, s.Count());
        } else {
          any()->Submit(s.Count());
        }
        most_open = std::max(most_open, s.metrics().open_graphs);
      }
      CHECK(s.answers.size() == kTasks);
      CHECK(s.metrics().open_graphs <= kFiles);
      if (!with_diffs) CHECK(most_open == kFiles);
    }
  }
}

TEST_CASE("a fault in a question about two graphs discards both engines") {
  Scenario s;
  const Hosted a = s.Create("a");
  const Hosted b = s.Create("b");
  const auto fail = [](Workspace&, Workspace&) { throw std::bad_alloc(); };
  HostedGraph::SubmitToBoth(a, b, fail, s.Count());
  CHECK(s.Finish() == Answers{"storage"});
  CHECK((!a->open() && !b->open()));
}

TEST_CASE("in any order of background jobs, every task finishes and every edit is stored") {
  const unsigned seed = GENERATE(range(0U, 8U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  Scenario s({.memory_bytes = 1 << 30, .open_graphs = 2},
             {.min_log_batches = 4, .snapshot_bytes_per_batch = 1 << 30});
  const std::vector<Hosted> graphs{s.Create("a"), s.Create("b"), s.Create("c")};
  std::vector<int> nodes(graphs.size());
  constexpr std::size_t kTasks = 120;
  for (std::size_t i = 0; i < kTasks; ++i) {
    const std::size_t which = random() % graphs.size();
    if (random() % 5 == 0) {
      const auto open_both = [](Workspace& a, Workspace& b) { a.engine(), b.engine(); };
      HostedGraph::SubmitToBoth(graphs[which], graphs[random() % graphs.size()], open_both,
                                s.Count());
    } else {
      s.Put(graphs[which], std::format("n{}", nodes[which]++));
    }
    while (s.scheduler.waiting() > 0 && random() % 4 != 0) {
      s.scheduler.Run(random() % s.scheduler.waiting());
    }
  }
  bool closed = false;
  s.registry.CloseAll([&] { closed = true; });
  const Answers answers = s.Finish();
  CHECK(closed);
  CHECK(answers.size() == kTasks);
  CHECK(std::ranges::count(answers, std::string_view("storage")) == 0);
  CHECK(s.metrics().snapshots > graphs.size());
  CHECK(s.metrics().memory_bytes == 0);
  for (std::size_t i = 0; const char* name : {"a", "b", "c"}) {
    CHECK(OrRefuse(s.store->Open(name)).engine.node_count() == std::uint32_t(nodes[i++]));
  }
}

}  // namespace
}  // namespace phasor
