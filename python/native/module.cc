// phasor._native. Requests and answers cross as JSON text, so the worker never needs the GIL.
#include <pybind11/pybind11.h>
#include <sys/mman.h>

#include "protocol/home.h"
#include "python/native/worker.h"

namespace phasor::python {
namespace {

namespace py = pybind11;

py::tuple Take(Call& call) {
  // No guard object: once Python is exiting, taking the GIL back unwinds a daemon thread's stack,
  // which a destructor would turn into an abort.
  PyThreadState* thread = PyEval_SaveThread();
  const Call::Progress progress = call.Take();
  PyEval_RestoreThread(thread);

  py::list pieces;
  for (const std::string& piece : progress.pieces) pieces.append(py::bytes(piece));
  const py::object outcome =
      progress.outcome ? py::object(py::bytes(*progress.outcome)) : py::none();
  return py::make_tuple(pieces, outcome, progress.failed);
}

std::unique_ptr<Worker> MakeWorker(const std::string& home, const std::string& daemon, bool start) {
  return std::make_unique<Worker>(
      client::ClientOptions{.home = home, .daemon_program = daemon, .start = start});
}

// Some builds of Python have no os.memfd_create().
int MemoryFile() {
  const int file = memfd_create("phasor", MFD_CLOEXEC);
  if (file >= 0) return file;
  PyErr_SetFromErrno(PyExc_OSError);
  throw py::error_already_set();
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  module.attr("version") = std::string(Version());
  module.def("memory_file", &MemoryFile);
  py::class_<Call, std::shared_ptr<Call>>(module, "Call", py::module_local())
      .def("take", &Take)
      .def("cancel", &Call::Cancel);
  py::class_<Worker>(module, "Worker", py::module_local())
      .def(py::init(&MakeWorker))
      .def("start", &Worker::Start);
}

}  // namespace phasor::python
