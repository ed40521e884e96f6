// Has std::format's interpreter compiled once, in format.cc. Every source file that formats would
// otherwise spend three seconds on it. libstdc++ 16 declares the same itself, but for C++20 only.
#pragma once

#include <format>

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE == 16
#define PHASOR_FORMAT_INTERPRETER                                          \
  std::__format::_Sink_iter<char> std::__format::__do_vformat_to<char, 1>( \
      std::__format::_Sink_iter<char>, std::string_view, std::format_context&)
extern template PHASOR_FORMAT_INTERPRETER;
#endif
