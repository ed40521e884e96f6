#include "engine/lineage/tft/tft_hasher.h"

#include <openssl/evp.h>

#include <algorithm>
#include <stdexcept>
#include <string>

#include "engine/base/digest.h"
#include "engine/graph/vertex.h"

namespace phasor {
namespace {

void Require(bool succeeded) {
  if (!succeeded) throw std::runtime_error("OpenSSL could not compute a SHA-1 hash");
}

bool AllKnown(std::span<const TftKey> keys) { return std::ranges::all_of(keys, &TftKey::known); }

}  // namespace

void TftHasher::Free::operator()(evp_md_ctx_st* context) const { EVP_MD_CTX_free(context); }

void TftHasher::Begin() {
  const bool first = context_ == nullptr;
  if (first) context_.reset(EVP_MD_CTX_new());
  // The algorithm is not named again, since OpenSSL would look it up each time.
  Require(context_ != nullptr &&
          EVP_DigestInit_ex(context_.get(), first ? EVP_sha1() : nullptr, nullptr) == 1);
}

void TftHasher::Add(std::string_view bytes) {
  Require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
}

TftKey TftHasher::Finish(std::span<const TftKey> parts) {
  for (const TftKey& part : parts) Add(BytesOf(part.bytes));
  TftKey key = {.known = true};
  Require(EVP_DigestFinal_ex(context_.get(), key.bytes.data(), nullptr) == 1);
  return key;
}

TftKey TftHasher::OfText(std::string_view text, std::span<const TftKey> parts) {
  if (!AllKnown(parts)) return {};
  Begin();
  Add(text);
  return Finish(parts);
}

TftKey TftHasher::OfOutput(const TftKey& op, std::int32_t port) {
  return port == kControlPort ? op : OfText(std::to_string(port), {&op, 1});
}

TftKey TftHasher::OfOp(std::span<const tf::Attr> attrs, std::span<const TftKey> parts) {
  if (!AllKnown(parts)) return {};
  const bool calls =
      std::ranges::find(attrs, std::string_view("f"), &tf::Attr::name) != attrs.end();
  Begin();
  for (const tf::Attr& attr : attrs) {
    if (calls && attr.name != "Tin" && attr.name != "Tout") continue;
    const bool names_function = !attr.value.Functions().empty();
    if (names_function && attr.value.IsList()) return {};
    Add(attr.name);
    if (!names_function) Add(attr.value.bytes());
  }
  return Finish(parts);
}

}  // namespace phasor
