#include "engine/tensorflow/long_bytes.h"

#include <openssl/evp.h>

#include <format>
#include <map>

#include "engine/base/digest.h"

namespace phasor::tf {
namespace {

constexpr std::size_t kLongFieldBytes = 64 << 10;
constexpr std::size_t kSpareBytes = 64;

void AppendBase64(std::string_view bytes, std::string& out) {
  const std::size_t start = out.size();
  // OpenSSL counts in ints, and ends with a zero byte.
  constexpr std::size_t kBlockBytes = 3 << 20;
  out.resize_and_overwrite(start + (bytes.size() + 2) / 3 * 4 + 1, [&](char* text, std::size_t) {
    std::size_t end = start;
    for (std::size_t done = 0; done < bytes.size(); done += kBlockBytes) {
      const std::string_view block = bytes.substr(done, kBlockBytes);
      end += EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text + end),
                             reinterpret_cast<const unsigned char*>(block.data()),
                             static_cast<int>(block.size()));
    }
    return end;
  });
}

}  // namespace

std::string_view LongBytes::TakeOut(const MessageType& type, std::string_view message) {
  if (message.size() < kLongFieldBytes) return message;
  // No message holds its own hash, so nothing else in it can be taken for a marker.
  hash_ = Digest::Of(message).Hex();
  Shorten(type, message, shortened_);
  return shortened_;
}

// Recursion is bounded by kMaxMessageNesting.
void LongBytes::Shorten(const MessageType& type, std::string_view message, std::string& out) {
  for (const wire::Field& field : wire::Fields(message)) {
    const FieldType& known = type.fields[field.number];
    const bool is_long = field.bytes.size() >= kLongFieldBytes;
    if (is_long && known.kind == FieldType::Kind::kBytes) {
      wire::AppendBytesField(field.number, Marker(taken_.size()), out);
      taken_.push_back(field.bytes);
    } else if (is_long && known.message != nullptr) {
      std::string inner;
      Shorten(*known.message, field.bytes, inner);
      wire::AppendBytesField(field.number, inner, out);
    } else {
      out += field.raw;
    }
  }
}

std::string LongBytes::Marker(std::size_t index) const {
  return std::format("{}{:010}", hash_, index);
}

std::string LongBytes::PutBack(std::string json) const {
  if (taken_.empty()) return json;
  // By their base64, since some releases of libprotobuf print a map in an order of their own.
  std::map<std::string, std::string_view> by_marker;
  std::size_t size = json.size() + kSpareBytes;
  for (const std::string_view bytes : taken_) {
    std::string marker;
    AppendBase64(Marker(by_marker.size()), marker);
    by_marker.emplace(std::move(marker), bytes);
    size += (bytes.size() + 2) / 3 * 4;
  }
  const std::string_view sample = by_marker.begin()->first;
  const std::string_view common_start = sample.substr(0, hash_.size() / 3 * 4);
  std::string whole;
  whole.reserve(size);
  std::string_view rest = json;
  for (std::size_t place = 0; (place = rest.find(common_start)) != std::string_view::npos;) {
    whole += rest.substr(0, place);
    AppendBase64(by_marker.at(std::string(rest.substr(place, sample.size()))), whole);
    rest.remove_prefix(place + sample.size());
  }
  whole += rest;
  return whole;
}

}  // namespace phasor::tf
