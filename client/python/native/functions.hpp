// The functions of gridtune._native.
#pragma once

#include <Python.h>

namespace gridtune::python {

/// (launch type, names of strategies, names of origins, dimensions) -> the state of one `Kernel`.
PyObject* new_queries(PyObject* module, PyObject* arguments);
/// (state, ordinal, owner, and the addresses of the handle, gridtune_query and cuCtxGetDevice).
PyObject* add_handle(PyObject* module, PyObject* arguments);
/// (state, size) -> a `Launch`, or None.
PyObject* query(PyObject* module, PyObject* const* arguments, Py_ssize_t count);
/// (table, grid, *args, **kwargs) -> the compiled kernel.
PyObject* launch(PyObject* module, PyObject* const* arguments, Py_ssize_t count,
                 PyObject* keywords);
/// (table, arguments, work) -> the plan that it has launched, or else the call's signature or None.
PyObject* repeat(PyObject* module, PyObject* const* arguments, Py_ssize_t count);

}  // namespace gridtune::python
