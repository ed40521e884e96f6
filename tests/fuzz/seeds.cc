#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>

#include "engine/base/digest.h"
#include "engine/load/backup.h"
#include "engine/load/load.h"
#include "engine/questions/describe.h"
#include "engine/tensorflow/text_forms.h"
#include "engine/tensorflow/wire.h"
#include "storage/log.h"
#include "tests/engine/support/scenario.h"
#include "tests/fuzz/targets.h"

namespace phasor::fuzz {
namespace {

constexpr const char* kModelFiles = "tests/fuzz/seeds/model_file";
constexpr const char* kEditLines = "tests/fuzz/seeds/edit_text";

std::vector<std::string> ReadAll(const std::filesystem::path& folder) {
  const std::set<std::filesystem::path> paths(std::filesystem::directory_iterator(folder), {});
  std::vector<std::string> files;
  for (const std::filesystem::path& path : paths) {
    std::ifstream file(path);
    files.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }
  return files;
}

}  // namespace

std::vector<std::string> ModelFileSeeds() {
  std::vector<std::string> seeds;
  for (const std::string& text : ReadAll(kModelFiles)) {
    const Engine engine = LoadNew(text, {}).engine;
    const std::string graph = testing::Exported(engine);
    const tf::Envelope envelope = GetEnvelope(engine);
    seeds.push_back(text);
    seeds.push_back(tf::Wrap(graph, envelope, envelope.container));
    seeds.push_back(OrRefuse(tf::ToJson(tf::Message::kGraphDef, graph)));
  }
  return seeds;
}

std::vector<std::string> EditTextSeeds() {
  std::vector<std::string> seeds = ReadAll(kEditLines);
  std::string utf16 = "\xFF\xFE";
  for (const char ascii : std::string_view("{\"put\": {\"name\": \"a\", \"op\": \"B\"}}\r\n")) {
    utf16 += {ascii, '\0'};
  }
  seeds.push_back(utf16);
  return seeds;
}

std::vector<std::string> EditCallSeeds() {
  std::vector<std::string> seeds = ReadAll(kEditLines);
  for (std::string& seed : seeds) seed = EncodeCall(seed);
  return seeds;
}

std::vector<std::string> LogRecordSeeds() {
  std::vector<std::string> seeds;
  for (const std::string& call : EditCallSeeds()) {
    std::string& record = seeds.emplace_back();
    storage::EncodeOrigins({{{.stream = 7, .line = 300}}}, record);
    Engine engine;
    for (const std::string& batch : DecodeCall(call)) {
      if (!engine.Apply(batch)) continue;
      tf::wire::AppendVarint(batch.size(), record);
      record += batch;
    }
  }
  return seeds;
}

std::vector<std::string> BackupSeeds() {
  std::vector<Engine> engines;
  for (const std::string& call : EditCallSeeds()) engines.push_back(ApplyCall(call));
  for (const std::string& text : ReadAll(kModelFiles)) {
    engines.push_back(LoadNew(text, {}).engine);
  }
  std::vector<std::string> seeds;
  for (Engine& engine : engines) {
    const std::string file = WriteBackup(engine);
    seeds.push_back(file.substr(0, file.size() - Digest().Hex().size()));
  }
  return seeds;
}

}  // namespace phasor::fuzz
