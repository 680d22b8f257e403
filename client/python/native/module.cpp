// gridtune._native: the paths of the Python package that a program takes at every launch.
#include <array>

#include "client/python/native/functions.hpp"

namespace {

template <class Function>
PyCFunction as_method(Function* function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): Python's name for it
PyMODINIT_FUNC PyInit__native() {
  using namespace gridtune::python;
  static std::array<PyMethodDef, 6> methods{{
      {"new_queries", new_queries, METH_VARARGS},
      {"add_handle", add_handle, METH_VARARGS},
      {"query", as_method(query), METH_FASTCALL},
      {"launch", as_method(launch), METH_FASTCALL | METH_KEYWORDS},
      {"repeat", as_method(repeat), METH_FASTCALL},
  }};
  static PyModuleDef module{PyModuleDef_HEAD_INIT, "gridtune._native", nullptr, 0, methods.data()};
  return PyModule_Create(&module);
}
