// TensorFlow Serving replays a model's warm-up requests when it loads the model, and refuses the
// model if one of them fails.
#pragma once

#include <boost/json/array.hpp>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace phasor::client {

inline constexpr std::string_view kWarmUpFile = "assets.extra/tf_serving_warmup_requests";

struct WarmUpRequests {
  /// The records that match the model's signatures, as the bytes of a warm-up file.
  std::string fitting;
  std::size_t count = 0;
  /// How many name a signature, an input or an output that the model lacks, or leave out an input.
  std::size_t stale = 0;
  /// How many could not be judged: damaged records, and requests that name tensors directly.
  std::size_t unread = 0;
};

/// `signatures` is the list in the schema's ExportedModel. A missing file holds no requests.
WarmUpRequests FilterWarmUpRequests(const std::filesystem::path& file,
                                    const boost::json::array& signatures);

}  // namespace phasor::client
