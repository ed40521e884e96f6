#include <malloc.h>

#include <algorithm>
#include <string>
#include <vector>

#include "cli/context.h"

int main(int argc, char** argv) {
  // Left alone, glibc gives back the memory of each chunk of a long answer, and faults it in again.
  mallopt(M_MMAP_THRESHOLD, 2 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  std::vector<std::string> words(argv + 1, argv + argc);
  const auto flags_end = std::ranges::find(words, std::string_view("--"));
  phasor::cli::Context context(std::find(words.begin(), flags_end, "--json") != flags_end);
  return static_cast<int>(context.Run(std::move(words)));
}
