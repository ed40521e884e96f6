// The hashes that tf.Transform's analyzer cache keys are made of.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "engine/tensorflow/node_def.h"

struct evp_md_ctx_st;

namespace phasor {

/// A SHA-1 key. All zeros is the null key, for a tensor that tf.Transform cannot hash.
struct TftKey {
  std::array<unsigned char, 20> bytes{};
  bool known = false;

  bool operator==(const TftKey&) const = default;
};

/// SHA-1 of parts that are joined without separators. A null part makes the result null.
class TftHasher {
 public:
  TftKey OfText(std::string_view text, std::span<const TftKey> parts = {});
  /// Output `port` of the op with this key. With kControlPort, the op itself.
  TftKey OfOutput(const TftKey& op, std::int32_t port);
  /// `parts` are the keys of its parents, then of its functions' outputs.
  TftKey OfOp(std::span<const tf::Attr> attrs, std::span<const TftKey> parts);

 private:
  struct Free {
    void operator()(evp_md_ctx_st* context) const;
  };

  void Begin();
  void Add(std::string_view bytes);
  TftKey Finish(std::span<const TftKey> parts);

  /// Made at first use, since starting OpenSSL takes milliseconds.
  std::unique_ptr<evp_md_ctx_st, Free> context_;
};

}  // namespace phasor
