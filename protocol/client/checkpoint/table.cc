#include "protocol/client/checkpoint/table.h"

#include <leveldb/env.h>
#include <leveldb/table.h>
#include <leveldb/table_builder.h>

#include <memory>
#include <protozero/varint.hpp>

namespace phasor::client {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kTableMagic = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
constexpr std::size_t kFooterBytes = 48;
/// Each block ends with a byte for its compression and four for its CRC.
constexpr std::size_t kTrailerBytes = 5;

class TableBytes : public leveldb::RandomAccessFile {
 public:
  explicit TableBytes(std::string_view bytes) : bytes_(bytes) {}

  leveldb::Status Read(std::uint64_t offset, std::size_t size, leveldb::Slice* result,
                       char* /*scratch*/) const override {
    // A size below the trailer's is one that has wrapped round.
    if (size < kTrailerBytes || offset > bytes_.size() || size > bytes_.size() - offset) {
      return leveldb::Status::Corruption("a block lies outside the file");
    }
    *result = {&bytes_[offset], size};
    return {};
  }

 private:
  std::string_view bytes_;
};

struct TableOutput : leveldb::WritableFile {
  leveldb::Status Append(const leveldb::Slice& more) override {
    bytes.append(more.data(), more.size());
    return {};
  }
  leveldb::Status Close() override { return {}; }
  leveldb::Status Flush() override { return {}; }
  leveldb::Status Sync() override { return {}; }

  std::string bytes;
};

/// No checksum covers the footer's two offsets and sizes, and LevelDB allocates what they ask.
bool HasPlausibleFooter(std::string_view file) {
  if (file.size() < kFooterBytes) return false;
  const char* at = &file[file.size() - kFooterBytes];
  for (int number = 0; number < 4; ++number) {
    if (protozero::decode_varint(&at, std::to_address(file.end())) > file.size()) return false;
  }
  return true;
}

std::optional<std::vector<TableRecord>> ReadRecords(std::string_view file) {
  TableBytes bytes(file);
  leveldb::Options options;
  options.paranoid_checks = true;
  leveldb::Table* opened = nullptr;
  if (!leveldb::Table::Open(options, &bytes, file.size(), &opened).ok()) return std::nullopt;
  const std::unique_ptr<leveldb::Table> table(opened);
  leveldb::ReadOptions checked;
  checked.verify_checksums = true;
  const std::unique_ptr<leveldb::Iterator> at(table->NewIterator(checked));

  std::vector<TableRecord> records;
  std::size_t total = 0;
  for (at->SeekToFirst(); at->Valid(); at->Next()) {
    total += at->key().size() + at->value().size();
    if (total > kMaxTableBytes) return std::nullopt;
    if (!records.empty() && at->key().compare(records.back().key) <= 0) return std::nullopt;
    records.push_back({at->key().ToString(), at->value().ToString()});
  }
  if (!at->status().ok()) return std::nullopt;
  return records;
}

}  // namespace

bool ResemblesIndex(std::string_view file) {
  // The first key is empty, which takes two zero lengths.
  return "\0\0"sv.starts_with(file.substr(0, 2)) || file.ends_with(kTableMagic);
}

std::optional<std::vector<TableRecord>> ReadTable(std::string_view file) {
  try {
    return HasPlausibleFooter(file) ? ReadRecords(file) : std::nullopt;
  } catch (const protozero::exception&) {
    return std::nullopt;
  } catch (const std::bad_alloc&) {  // A block claims a size that no file has.
    return std::nullopt;
  }
}

std::string WriteTable(std::span<const TableRecord> records) {
  leveldb::Options options;
  // Some builds of TensorFlow lack Snappy.
  options.compression = leveldb::kNoCompression;
  TableOutput output;
  leveldb::TableBuilder builder(options, &output);
  for (const auto& [key, value] : records) builder.Add(key, value);
  builder.Finish();
  return std::move(output.bytes);
}

}  // namespace phasor::client
