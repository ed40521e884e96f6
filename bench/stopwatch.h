// Timing, shared by Phasor's benchmarks and the peers'. All times are wall-clock seconds.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

namespace phasor::bench {

class Stopwatch {
 public:
  double Seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

template <typename Work>
double Time(const Work& work) {
  const Stopwatch watch;
  work();
  return watch.Seconds();
}

inline double Quantile(std::vector<double> times, double fraction) {
  const auto at =
      times.begin() + static_cast<long>(fraction * static_cast<double>(times.size() - 1));
  std::nth_element(times.begin(), at, times.end());
  return *at;
}

using Figures = std::map<std::string, double>;

/// A line for each: its name, a space and its value.
inline void Print(const Figures& figures) {
  for (const auto& [name, value] : figures) std::printf("%s %.6g\n", name.c_str(), value);
}

}  // namespace phasor::bench
