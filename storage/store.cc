#include "storage/store.h"

#include <random>
#include <utility>

#include "storage/graph_file_state.h"

namespace phasor::storage {
namespace {

/// Leaves room in a file name for the endings.
constexpr std::size_t kMaxNameBytes = 200;

std::uint64_t NewIncarnation() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>(1)(entropy);
}

std::optional<Head> HeadIfOpen(GraphSlot& slot) {
  const std::lock_guard lock(slot.mutex);
  return slot.open_at;
}

Head ReadHead(SQLite::Database& database, const GraphSlot& slot) {
  Head head = ReadSnapshotHead(database);
  SkipLog(database, slot.last_valid_row, head);
  return head;
}

Connection ConnectForWriting(const Folder& folder, std::string_view file) {
  Connection database = Connect(folder, file);
  AllowWrites(*database);
  return database;
}

/// Moves a graph with damaged memos to a new file. Damage may reach SQLite's own structures, so
/// deleting the bad chunks in place could free pages that are in use. Without room for a second
/// file, the old one goes on serving.
void ReplaceDamagedFile(const Folder& folder, std::string_view name, Connection& database,
                        WholeGraph& graph) {
  std::optional<NewFile> fresh;
  Result<Contents> contents = Guard("repair graph", name, [&] {
    return fresh.emplace(folder).Finish(graph.engine, graph.contents.head.incarnation,
                                        graph.contents.origins);
  });
  if (!contents) return;
  const std::string file = FileOf(name);
  database.reset();
  // The old file's write-ahead log must be gone for good before the new file takes its name.
  if (!folder.HasWal(file)) {
    folder.Sync();
    fresh->Publish(file);
    graph.contents = std::move(*contents);
  }
  database = ConnectForWriting(folder, file);
}

}  // namespace

Result<void> CheckGraphName(std::string_view name) {
  constexpr std::string_view kAllowed =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-";
  return Attempt([&] {
    if (!name.empty() && name.size() <= kMaxNameBytes &&
        name.find_first_not_of(kAllowed) == std::string_view::npos) {
      return;
    }
    Refuse(ErrorKind::kUsage, "'{}' cannot name a graph; use 1 to {} letters, digits, '_' and '-'",
           name, kMaxNameBytes);
  });
}

Store::Store(std::shared_ptr<Folder> folder, SnapshotPolicy policy)
    : folder_(std::move(folder)), policy_(policy) {}

Result<std::unique_ptr<Store>> Store::At(const std::filesystem::path& folder,
                                         SnapshotPolicy policy) {
  return Guard("use the folder", folder.native(), [&] {
    return std::unique_ptr<Store>(new Store(std::make_shared<Folder>(folder), policy));
  });
}

std::shared_ptr<GraphSlot> Store::SlotOf(std::string_view name) {
  OrRefuse(CheckGraphName(name));
  const std::lock_guard lock(mutex_);
  std::erase_if(slots_, [](const auto& entry) {
    return entry.second.use_count() == 1 && entry.second->last_valid_row == kWholeLog;
  });
  std::shared_ptr<GraphSlot>& slot = slots_[std::string(name)];
  if (!slot) slot = std::make_shared<GraphSlot>();
  return slot;
}

bool Store::Contains(std::string_view name) const {
  return CheckGraphName(name) && folder_->Has(FileOf(name));
}

void Store::RequireGraph(std::string_view name) const {
  if (Contains(name)) return;
  Refuse(ErrorKind::kUnknownGraph, "there is no graph '{}'; `phasor graphs` lists them", name);
}

void Store::RequireNoGraph(std::string_view name) const {
  if (!Contains(name)) return;
  Refuse(ErrorKind::kGraphExists, "graph '{}' exists; drop it first, or choose another name", name);
}

Result<std::vector<std::string>> Store::Names() const {
  return Guard("list the graphs", {}, [&] {
    std::vector<std::string> names = folder_->Graphs();
    std::erase_if(names, [](const std::string& name) { return !CheckGraphName(name); });
    return names;
  });
}

Result<std::vector<ListedGraph>> Store::List() {
  return Guard("list the graphs", {}, [&] {
    const std::lock_guard turn(listing_);
    std::vector<ListedGraph> graphs;
    for (const std::string& name : OrRefuse(Names())) {
      const std::shared_ptr<GraphSlot> slot = SlotOf(name);
      const std::lock_guard gate(slot->gate);
      if (!Contains(name)) continue;
      Result<GraphInfo> info = Guard("read graph", name, [&] {
        std::optional<Head> head = HeadIfOpen(*slot);
        if (!head) head = ReadHead(*Connect(*folder_, FileOf(name)), *slot);
        return InfoOf(*folder_, name, *head);
      });
      graphs.push_back({name, std::move(info)});
    }
    return graphs;
  });
}

Result<std::shared_ptr<NewFile>> Store::Begin(std::string_view name, const Graph& graph) {
  return Guard("create graph", name, [&] {
    auto fresh = std::make_shared<NewFile>(*folder_);
    fresh->WriteAhead(graph);
    return fresh;
  });
}

Result<std::unique_ptr<GraphFile>> Store::Create(std::string_view name, const Engine& engine,
                                                 std::shared_ptr<NewFile> fresh) {
  return Guard("create graph", name, [&] {
    const std::shared_ptr<GraphSlot> slot = SlotOf(name);
    RequireNoGraph(name);
    if (!fresh) fresh = std::make_shared<NewFile>(*folder_);
    Contents contents = fresh->Finish(engine, NewIncarnation());

    const std::lock_guard gate(slot->gate);
    RequireNoGraph(name);
    const std::string file = FileOf(name);
    // SQLite would apply an earlier graph's write-ahead log to this one.
    folder_->Remove(file);
    slot->last_valid_row = kWholeLog;
    try {
      fresh->Publish(file);
      Lease lease(slot, contents.head);
      return std::make_unique<GraphFile>(std::make_unique<GraphFile::State>(
          std::string(name), folder_, policy_, std::move(lease), ConnectForWriting(*folder_, file),
          std::move(contents)));
    } catch (const std::exception&) {
      folder_->Remove(file);
      throw;
    }
  });
}

Result<OpenedGraph> Store::Open(std::string_view name) {
  return Guard("open graph", name, [&] {
    const std::shared_ptr<GraphSlot> slot = SlotOf(name);
    std::unique_lock gate(slot->gate);
    RequireGraph(name);
    if (HeadIfOpen(*slot)) throw std::logic_error("it is open already");
    Lease lease(slot, {});
    Connection database = Connect(*folder_, FileOf(name));
    lease.Set(ReadHead(*database, *slot));
    gate.unlock();

    WholeGraph graph = ReadWholeGraph(*database, slot->last_valid_row);
    AllowWrites(*database);
    if (slot->last_valid_row != kWholeLog) {
      CutLog(*database, slot->last_valid_row);
      slot->last_valid_row = kWholeLog;
    }
    // A killed process may have left its last commit unsynced. This syncs it before it is shown.
    TryCheckpoint(*database);
    if (!graph.damaged_memos.empty()) ReplaceDamagedFile(*folder_, name, database, graph);

    auto state =
        std::make_unique<GraphFile::State>(std::string(name), folder_, policy_, std::move(lease),
                                           std::move(database), std::move(graph.contents));
    return OpenedGraph{std::move(graph.engine), std::make_unique<GraphFile>(std::move(state)),
                       std::move(graph.damaged_memos)};
  });
}

Result<void> Store::Drop(std::string_view name) {
  return Guard("drop graph", name, [&] {
    const std::shared_ptr<GraphSlot> slot = SlotOf(name);
    const std::lock_guard gate(slot->gate);
    RequireGraph(name);
    if (HeadIfOpen(*slot)) Refuse(ErrorKind::kInUse, "graph '{}' is open; close it first", name);
    folder_->Remove(FileOf(name));
    slot->last_valid_row = kWholeLog;
  });
}

}  // namespace phasor::storage
