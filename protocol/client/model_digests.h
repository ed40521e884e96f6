// What a load tells the daemon of the checkpoint and the assets beside a model.
#pragma once

#include "protocol/client/model_source.h"
#include "protocol/graph.capnp.h"

namespace phasor::client {

/// Sets `weights`, and `variablesDigest` for the files that it does not cover. Throws `bad-file`
/// for a damaged checkpoint, but not for one that is absent in part or of an unknown format.
void AddDigests(const ModelSource& source, const ClientOptions& options,
                rpc::LoadOptions::Builder load);

/// The digest that one file has as an asset. Throws filesystem_error too.
std::string DigestAsset(const std::filesystem::path& file, const Progress& progress);

/// Sets the digests of all of the checkpoint and all of the assets, which reads them again.
void AddWholeDigests(const ModelSource& source, const Progress& progress,
                     rpc::WeightTable::Builder table);

}  // namespace phasor::client
