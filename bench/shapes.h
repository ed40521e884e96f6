// Seeded graphs of any size, for benchmarks and stress tests.
#pragma once

#include <boost/json/object.hpp>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace phasor::bench {

struct Generated {
  /// Serialized NodeDefs, each after its inputs, and FunctionDefs.
  std::vector<std::string> nodes;
  std::vector<std::string> functions;
  /// Empty if the signature that a load derives is enough.
  boost::json::object signature;
};

struct Shape {
  std::string_view name;
  std::string_view description;
};

std::vector<Shape> Shapes();

/// About `size` nodes. TensorFlow imports every shape.
Generated Generate(std::string_view shape, std::size_t size, std::uint32_t seed);

}  // namespace phasor::bench
