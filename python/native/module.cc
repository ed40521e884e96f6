// phasor._native. Requests and answers cross as JSON text, so the worker never needs the GIL.
#include <nanobind/nanobind.h>
#include <nanobind/stl/shared_ptr.h>
#include <sys/mman.h>

#include "protocol/home.h"
#include "python/native/worker.h"

namespace phasor::python {
namespace {

namespace nb = nanobind;

nb::bytes ToPython(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }
std::string FromPython(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

nb::tuple Take(Call& call) {
  // No guard object: once Python is exiting, taking the GIL back unwinds a daemon thread's stack,
  // which a destructor would turn into an abort.
  PyThreadState* thread = PyEval_SaveThread();
  const Call::Progress progress = call.Take();
  PyEval_RestoreThread(thread);

  nb::list pieces;
  for (const std::string& piece : progress.pieces) pieces.append(ToPython(piece));
  const nb::object outcome =
      progress.outcome ? nb::object(ToPython(*progress.outcome)) : nb::none();
  return nb::make_tuple(pieces, outcome, progress.failed);
}

void MakeWorker(Worker* place, const nb::bytes& home, const nb::bytes& daemon, bool start) {
  new (place)
      Worker({.home = FromPython(home), .daemon_program = FromPython(daemon), .start = start});
}

std::shared_ptr<Call> Start(Worker& worker, const nb::bytes& request) {
  return worker.Start(FromPython(request));
}

// Some builds of Python have no os.memfd_create().
int MemoryFile() {
  const int file = memfd_create("phasor", MFD_CLOEXEC);
  if (file >= 0) return file;
  PyErr_SetFromErrno(PyExc_OSError);
  throw nb::python_error();
}

}  // namespace

NB_MODULE(_native, module) {
  // A daemon thread may still hold a worker when Python exits, which is no leak.
  nb::set_leak_warnings(false);
  module.attr("version") = nb::str(Version().data(), Version().size());
  module.def("memory_file", &MemoryFile);
  nb::class_<Call>(module, "Call").def("take", &Take).def("cancel", &Call::Cancel);
  nb::class_<Worker>(module, "Worker").def("__init__", &MakeWorker).def("start", &Start);
}

}  // namespace phasor::python
