// The 128-bit XXH3 of bytes that come in pieces.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace phasor::client {

class StreamHasher {
 public:
  StreamHasher();

  StreamHasher& Add(std::string_view bytes);
  /// In hex. Leaves the hasher empty, for reuse.
  std::string Finish();

 private:
  struct Free {
    void operator()(XXH3_state_s* state) const;
  };

  std::unique_ptr<XXH3_state_s, Free> state_;
};

}  // namespace phasor::client
