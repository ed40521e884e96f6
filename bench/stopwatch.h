// Timing, shared by Phasor's benchmarks and the peers'. All times are in seconds.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <map>
#include <string>
#include <vector>

namespace phasor::bench {

/// By the wall clock.
class Stopwatch {
 public:
  double Seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// For the peers, which are not charged for time that the machine spends elsewhere.
class CpuStopwatch {
 public:
  double Seconds() const { return static_cast<double>(std::clock() - start_) / CLOCKS_PER_SEC; }

 private:
  std::clock_t start_ = std::clock();
};

template <typename Watch = Stopwatch, typename Work>
double Time(const Work& work) {
  const Watch watch;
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
