// The results of one call, as the reader that Cap'n Proto generates for them.
#pragma once

#include <capnp/dynamic.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "protocol/client/connection.h"
#include "protocol/client/json/reflection.h"

namespace phasor::client {

/// The base of every Answer. It must not outlive its Client.
class AnyAnswer {
 public:
  template <typename Results>
  AnyAnswer(capnp::Response<Results> response, Connection& connection)
      : results_(typename Results::Reader(response)),
        message_(std::make_shared<capnp::Response<Results>>(std::move(response))),
        connection_(&connection) {}

  // These fetch the rest of a long list from the daemon, which sends it only once.

  json::object ToJson() const { return connection_->ToJson(results_); }
  void Read(rpc::Names::Reader names, const PieceSink& sink) const;
  std::vector<std::string> Read(rpc::Names::Reader names) const;

 protected:
  capnp::DynamicStruct::Reader results() const { return results_; }

 private:
  capnp::DynamicStruct::Reader results_;
  /// Owns what `results_` points into.
  std::shared_ptr<void> message_;
  Connection* connection_;
};

template <typename Results>
class Answer : public AnyAnswer, public Results::Reader {
 public:
  template <typename Sent>
  Answer(capnp::Response<Sent> response, Connection& connection)
      : AnyAnswer(std::move(response), connection),
        Results::Reader(results().template as<Results>()) {}
};

}  // namespace phasor::client
