// Launches a `TunedKernel` whose arguments are like those of an earlier call. _repeats.py makes the
// tuples that it reads.
#include <array>
#include <bit>
#include <cstdint>

#include "client/python/native/functions.hpp"
#include "client/python/native/reference.hpp"

namespace gridtune::python {
namespace {

constexpr Py_ssize_t most_arguments = 128;

/// The fields of `_Table`.
enum class RepeatsField : std::uint8_t { describers, repeats, get_device, launch_kernel };
/// The fields of `_Repeat`.
enum class RepeatField : std::uint8_t { plan, function, shape, sources, formats, current_stream };

using GetDevice = int (*)(int*);
using LaunchKernel = int (*)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                             unsigned, void*, void**, void**);

Reference applied(PyObject* function, PyObject* value) {
  return Reference{PyObject_CallFunctionObjArgs(function, value, nullptr)};
}

/// Null if an argument's type has no describers. It may then leave an exception set.
Reference signature_of(PyObject* table, PyObject* arguments, PyObject* work) {
  int device = 0;
  const auto get_device =
      reinterpret_cast<GetDevice>(PyLong_AsVoidPtr(field(table, RepeatsField::get_device)));
  const Reference parts{get_device(&device) == 0 ? Py_BuildValue("[iO]", device, work) : nullptr};
  for (Py_ssize_t i = 0; parts && i < PyTuple_Size(arguments); ++i) {
    PyObject* value = PyTuple_GetItem(arguments, i);
    auto* type = reinterpret_cast<PyObject*>(Py_TYPE(value));
    PyObject* describers = PyDict_GetItem(field(table, RepeatsField::describers), type);
    if (describers == nullptr || PyList_Append(parts.get(), type) != 0) {
      return nullptr;
    }
    for (Py_ssize_t d = 0; d < PyTuple_Size(describers); ++d) {
      const Reference part = applied(PyTuple_GetItem(describers, d), value);
      if (!part || PyList_Append(parts.get(), part.get()) != 0) {
        return nullptr;
      }
    }
  }
  return Reference{parts ? PyList_AsTuple(parts.get()) : nullptr};
}

/// By the letters of Python's struct module.
std::uint64_t word_of(PyObject* number, char format) {
  if (format == 'f') {
    return std::bit_cast<std::uint32_t>(static_cast<float>(PyFloat_AsDouble(number)));
  }
  return format == 'd' ? std::bit_cast<std::uint64_t>(PyFloat_AsDouble(number))
                       : PyLong_AsUnsignedLongLongMask(number);
}

bool launch_again(PyObject* table, PyObject* known, PyObject* arguments) {
  std::array<std::uint64_t, most_arguments> words;
  std::array<void*, most_arguments + 1> pointers;  // A rewritten kernel has one more.
  const char* formats = PyBytes_AsString(field(known, RepeatField::formats));
  PyObject* sources = field(known, RepeatField::sources);
  for (Py_ssize_t i = 0; i < PyTuple_Size(sources); ++i) {
    PyObject* source = PyTuple_GetItem(sources, i);
    if (PyBytes_Check(source)) {
      pointers[i] = PyBytes_AsString(source);
    } else if (const Reference number = applied(source, PyTuple_GetItem(arguments, i))) {
      words[i] = word_of(number.get(), formats[i]);
      pointers[i] = &words[i];
    } else {
      return false;
    }
  }
  const Reference current{PyObject_CallNoArgs(field(known, RepeatField::current_stream))};
  void* stream = current ? PyLong_AsVoidPtr(current.get()) : nullptr;
  void* function = PyLong_AsVoidPtr(field(known, RepeatField::function));
  const auto* shape =
      reinterpret_cast<const unsigned*>(PyBytes_AsString(field(known, RepeatField::shape)));
  const auto launch_kernel =
      reinterpret_cast<LaunchKernel>(PyLong_AsVoidPtr(field(table, RepeatsField::launch_kernel)));
  if (PyErr_Occurred() != nullptr) {
    return false;
  }
  PyThreadState* thread = PyEval_SaveThread();  // A launch waits while its stream's queue is full.
  const int status = launch_kernel(function, shape[0], shape[1], shape[2], shape[3], shape[4],
                                   shape[5], shape[6], stream, pointers.data(), nullptr);
  PyEval_RestoreThread(thread);
  return status == 0;
}

}  // namespace

PyObject* repeat(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  if (count != 3 || !PyTuple_Check(arguments[0]) || !PyTuple_Check(arguments[1])) {
    return PyErr_Format(PyExc_TypeError, "repeat takes a table, the arguments and their work");
  }
  PyObject* table = arguments[0];
  Reference signature = PyTuple_Size(arguments[1]) <= most_arguments
                            ? signature_of(table, arguments[1], arguments[2])
                            : nullptr;
  const Reference known{Py_XNewRef(
      signature ? PyDict_GetItemWithError(field(table, RepeatsField::repeats), signature.get())
                : nullptr)};
  if (known && launch_again(table, known.get(), arguments[1])) {
    return Py_NewRef(field(known.get(), RepeatField::plan));
  }
  // Python meets any error again, and reports it.
  if (PyErr_Occurred() != nullptr || !signature) {
    PyErr_Clear();
    Py_RETURN_NONE;
  }
  return signature.release();
}

}  // namespace gridtune::python
