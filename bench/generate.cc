// phasor_generate: writes a graph of a given shape and size.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <boost/json/serialize.hpp>
#include <format>
#include <fstream>
#include <random>

#include "bench/shapes.h"
#include "engine/tensorflow/fields.h"
#include "engine/tensorflow/wire.h"

namespace phasor::bench {
namespace {

void WriteGraph(const Generated& graph, std::ofstream& file) {
  std::string field;
  const auto write = [&](std::uint32_t number, std::string_view bytes) {
    field.clear();
    tf::wire::AppendBytesField(number, bytes, field);
    file << field;
  };
  for (const std::string& node : graph.nodes) write(tf::GraphField::kNode, node);
  std::string library;
  for (const std::string& function : graph.functions) {
    tf::wire::AppendBytesField(tf::LibraryField::kFunction, function, library);
  }
  if (!library.empty()) write(tf::GraphField::kLibrary, library);
  std::string versions;
  tf::wire::AppendVarintField(tf::VersionField::kProducer, 2000, versions);
  write(tf::GraphField::kVersions, versions);
}

int Main(int argc, char** argv) {
  std::string shape;
  std::size_t size = 0;
  std::string path;
  std::string signature_path;
  std::uint32_t seed = 1;
  bool shuffle = false;
  std::string footer = "Shapes:";
  std::vector<std::string> names;
  for (const auto& [name, description] : Shapes()) {
    names.emplace_back(name);
    footer += std::format("\n  {:<10} {}", name, description);
  }
  CLI::App app("Writes a binary GraphDef.");
  app.footer(footer);
  app.add_option("shape", shape)->required()->check(CLI::IsMember(names));
  app.add_option("nodes", size)->required();
  app.add_option("file", path)->required();
  app.add_option("--signature", signature_path, "Write the shape's signature here, if it has one");
  app.add_option("--seed", seed);
  app.add_flag("--shuffle", shuffle, "Write the nodes in random order");
  CLI11_PARSE(app, argc, argv);

  Generated graph = Generate(shape, size, seed);
  if (shuffle) std::ranges::shuffle(graph.nodes, std::mt19937(seed));
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(path, std::ios::binary);
  WriteGraph(graph, file);
  file.close();
  if (!signature_path.empty() && !graph.signature.empty()) {
    file.open(signature_path);
    file << boost::json::serialize(graph.signature) << std::flush;
  }
  return 0;
}

}  // namespace
}  // namespace phasor::bench

int main(int argc, char** argv) { return phasor::bench::Main(argc, argv); }
