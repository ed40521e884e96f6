// The figures of `phasor daemon status`, in Prometheus' text format.
#pragma once

#include <string>

#include "protocol/phasor.capnp.h"

namespace phasor::http {

std::string ToPrometheus(rpc::Metrics::Reader metrics, double uptime_seconds);

}  // namespace phasor::http
