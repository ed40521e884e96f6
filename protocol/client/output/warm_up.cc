#include "protocol/client/output/warm_up.h"

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <boost/json/value.hpp>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <set>
#include <vector>

#include "protocol/client/input_file.h"

namespace phasor::client {
namespace {

using Keys = std::set<std::string_view>;

/// Fields of tensorflow.serving.PredictionLog. Each log holds its requests in field 1.
enum class LogKind : std::uint8_t {
  kClassify = 2,
  kRegress = 3,
  kMultiInference = 4,
  kPredict = 6,
  kPredictStreamed = 7,
};

/// The string or message fields of that number. Throws protozero::exception.
std::vector<std::string_view> FieldsOf(std::string_view message, std::uint32_t number) {
  std::vector<std::string_view> fields;
  protozero::pbf_reader reader(message.data(), message.size());
  while (reader.next(number, protozero::pbf_wire_type::length_delimited)) {
    const auto view = reader.get_view();
    fields.emplace_back(view.data(), view.size());
  }
  return fields;
}

std::string_view LastField(std::string_view message, std::uint32_t number) {
  const std::vector<std::string_view> fields = FieldsOf(message, number);
  return fields.empty() ? "" : fields.back();
}

Keys KeysOf(const boost::json::value& signature, std::string_view side) {
  Keys keys;
  for (const auto& key : signature.at(side).as_array()) keys.emplace(key.as_string());
  return keys;
}

/// A request, and a task of a multi-inference, has its ModelSpec in field 1.
bool RequestFits(LogKind kind, std::string_view request, const boost::json::array& signatures) {
  std::string_view key = LastField(LastField(request, 1), 3);
  if (key.empty()) key = "serving_default";
  const auto* signature = std::ranges::find_if(signatures, [&](const boost::json::value& each) {
    return std::string_view(each.at("key").as_string()) == key;
  });
  if (signature == signatures.end()) return false;
  const Keys inputs = KeysOf(*signature, "inputs");
  const Keys outputs = KeysOf(*signature, "outputs");
  if (kind == LogKind::kPredict || kind == LogKind::kPredictStreamed) {
    Keys fed;
    for (const std::string_view entry : FieldsOf(request, 2)) fed.insert(LastField(entry, 1));
    return fed == inputs && std::ranges::all_of(FieldsOf(request, 3), [&](std::string_view output) {
             return outputs.contains(output);
           });
  }
  // Classification and regression use fixed keys.
  return inputs == Keys{"inputs"} &&
         (outputs.contains("classes") || outputs.contains("scores") || outputs.contains("outputs"));
}

/// Returns nullopt if it cannot be told.
std::optional<bool> LogFits(std::string_view log, const boost::json::array& signatures) {
  using enum LogKind;
  try {
    for (const LogKind kind : {kClassify, kRegress, kMultiInference, kPredict, kPredictStreamed}) {
      std::vector<std::string_view> requests =
          FieldsOf(LastField(log, std::to_underlying(kind)), 1);
      if (requests.empty()) continue;
      if (kind == kMultiInference) requests = FieldsOf(requests.back(), 1);
      return std::ranges::all_of(requests, [&](std::string_view request) {
        return RequestFits(kind, request, signatures);
      });
    }
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

WarmUpRequests FilterWarmUpRequests(const std::filesystem::path& file,
                                    const boost::json::array& signatures) {
  WarmUpRequests sorted;
  if (!std::filesystem::is_regular_file(file)) return sorted;
  std::string bytes(std::filesystem::file_size(file), '\0');
  bytes.resize(InputFile(file).Read(bytes));

  // A TFRecord is a length of 8 bytes, a checksum of 4, the data, and another checksum.
  constexpr std::size_t kHeader = 12;
  constexpr std::size_t kFraming = kHeader + 4;
  for (std::string_view rest = bytes; !rest.empty();) {
    ++sorted.count;
    const auto* start = reinterpret_cast<const unsigned char*>(rest.data());
    if (rest.size() < kFraming || boost::endian::load_little_u64(start) > rest.size() - kFraming) {
      ++sorted.unread;
      break;
    }
    const std::size_t size = boost::endian::load_little_u64(start);
    const std::optional<bool> fits = LogFits(rest.substr(kHeader, size), signatures);
    if (!fits) {
      ++sorted.unread;
    } else if (*fits) {
      sorted.fitting.append(rest.substr(0, size + kFraming));
    } else {
      ++sorted.stale;
    }
    rest.remove_prefix(size + kFraming);
  }
  return sorted;
}

}  // namespace phasor::client
