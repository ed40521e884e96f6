// Prints how many passes over the data a model needs.
#include <iostream>

#include "protocol/client/client.h"

int main(int count, char** words) {
  if (count != 2) {
    std::cerr << "usage: count_passes PATH\n";
    return 2;
  }
  try {
    phasor::client::Client client({.daemon_program = PHASORD});
    const auto plan = client.FromPath(words[1], {}).Ask("plan");
    std::cout << plan.at("phases").as_array().size() << '\n';
  } catch (const phasor::client::Failure& failure) {
    std::cerr << failure.kind() << ": " << failure.what() << '\n';
    return 2;
  }
}
