// The files of page/, which the build compiles in.
#pragma once

#include <span>
#include <string_view>

namespace phasor::http {

struct Asset {
  std::string_view name;
  std::string_view bytes;
};

std::span<const Asset> Assets();

}  // namespace phasor::http
