// Helpers shared by the commands that print an answer as text.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "cli/terminal/console.h"
#include "protocol/client/typed.h"

namespace phasor::cli {

namespace json = boost::json;
namespace typed = client::typed;
using client::ViewOf;

/// A method is named by its request: `&GraphCall::planRequest`.
using GraphCall = rpc::Graph::Client;
using StructureCall = rpc::Structure::Client;
using DaemonCall = rpc::Daemon::Client;

std::vector<std::string_view> Strings(capnp::List<capnp::Text>::Reader list);

/// " (revision 7)", dimmed.
Text AtRevision(std::uint64_t revision);

/// Prints a blank line, a title, and a list under it. Prints nothing if the list is empty.
template <typename Items>
void PrintSection(const Text& title, const Items& items, Console& out) {
  if (items.empty()) return;
  out.Line();
  out.Line(title);
  out.List(items, "  ");
}

}  // namespace phasor::cli
