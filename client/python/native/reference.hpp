#pragma once

#include <Python.h>

#include <memory>

namespace gridtune::python {

struct Release {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};

/// Owns one reference. If it is null after a call of Python's, an exception is set.
using Reference = std::unique_ptr<PyObject, Release>;

/// A named tuple's item, borrowed.
template <class Field>
PyObject* field(PyObject* tuple, Field index) {
  return PyTuple_GetItem(tuple, static_cast<Py_ssize_t>(index));
}

}  // namespace gridtune::python
