// `Kernel.query` for plain integers, on a device whose handle is open. Python does all the rest.
#include <array>
#include <cstring>

#include <gridtune/gridtune.h>

#include "client/python/native/functions.hpp"
#include "client/python/native/reference.hpp"

namespace gridtune::python {
namespace {

constexpr int most_devices = 64;

struct Queries {
  Reference launch_type;
  Reference strategies;  // tuples of their names
  Reference origins;
  Py_ssize_t dimensions = 1;
  decltype(gridtune_query)* query = nullptr;
  int (*current_device)(int*) = nullptr;  // cuCtxGetDevice, unless the device is given
  std::array<gridtune_handle*, most_devices> handles{};
  std::array<Reference, most_devices> owners;
  // A program often gets one answer many times in a row, and a `Launch` is immutable.
  gridtune_answer last_answer{};
  Reference last_launch;
};

Queries* queries_in(PyObject* capsule) {
  return static_cast<Queries*>(PyCapsule_GetPointer(capsule, nullptr));
}

bool read_extent(PyObject* number, std::uint64_t& extent) {
  int overflow = 0;
  const long long value =
      PyLong_CheckExact(number) ? PyLong_AsLongLongAndOverflow(number, &overflow) : -1;
  extent = static_cast<std::uint64_t>(value);
  return value >= 0;
}

bool read_size(PyObject* given, Py_ssize_t dimensions, std::array<std::uint64_t, 3>& size) {
  if (!PyTuple_CheckExact(given)) {
    return dimensions == 1 && read_extent(given, size[0]);
  }
  bool is_plain = PyTuple_Size(given) == dimensions;
  for (Py_ssize_t axis = 0; is_plain && axis < dimensions; ++axis) {
    is_plain = read_extent(PyTuple_GetItem(given, axis), size.at(axis));
  }
  return is_plain;
}

Reference triple(const gridtune_dim3& dim) {
  const Reference x{PyLong_FromLong(dim.x)};
  const Reference y{PyLong_FromLong(dim.y)};
  const Reference z{PyLong_FromLong(dim.z)};
  return Reference{x && y && z ? PyTuple_Pack(3, x.get(), y.get(), z.get()) : nullptr};
}

/// As `tuple.__new__(Launch, fields)`, which spares the named tuple's constructor in Python.
Reference launch_of(const Queries& queries, const gridtune_answer& answer) {
  static const auto new_tuple = reinterpret_cast<newfunc>(PyType_GetSlot(&PyTuple_Type, Py_tp_new));
  const Reference grid = triple(answer.launch.grid);
  const Reference block = triple(answer.launch.block);
  const Reference shared_bytes{PyLong_FromLong(answer.launch.shared_bytes)};
  PyObject* strategy = PyTuple_GetItem(queries.strategies.get(), answer.strategy);
  PyObject* origin = PyTuple_GetItem(queries.origins.get(), answer.origin);
  const Reference fields{
      grid && block && shared_bytes && strategy != nullptr && origin != nullptr
          ? PyTuple_Pack(5, grid.get(), block.get(), shared_bytes.get(), strategy, origin)
          : nullptr};
  const Reference arguments{fields ? PyTuple_Pack(1, fields.get()) : nullptr};
  auto* type = reinterpret_cast<PyTypeObject*>(queries.launch_type.get());
  return Reference{arguments ? new_tuple(type, arguments.get(), nullptr) : nullptr};
}

}  // namespace

PyObject* new_queries(PyObject* /*module*/, PyObject* arguments) {
  PyObject* launch_type = nullptr;
  PyObject* strategies = nullptr;
  PyObject* origins = nullptr;
  Py_ssize_t dimensions = 0;
  if (PyArg_ParseTuple(arguments, "O!O!O!n", &PyType_Type, &launch_type, &PyTuple_Type, &strategies,
                       &PyTuple_Type, &origins, &dimensions) == 0) {
    return nullptr;
  }
  auto* queries = new Queries{Reference{Py_NewRef(launch_type)}, Reference{Py_NewRef(strategies)},
                              Reference{Py_NewRef(origins)}, dimensions};
  return PyCapsule_New(queries, nullptr, [](PyObject* capsule) { delete queries_in(capsule); });
}

PyObject* add_handle(PyObject* /*module*/, PyObject* arguments) {
  PyObject* capsule = nullptr;
  int ordinal = 0;
  PyObject* owner = nullptr;
  std::array<unsigned long long, 3> addresses{};
  auto& [handle, query_function, device_function] = addresses;
  if (PyArg_ParseTuple(arguments, "OiOKKK", &capsule, &ordinal, &owner, &handle, &query_function,
                       &device_function) == 0) {
    return nullptr;
  }
  Queries* queries = queries_in(capsule);
  if (queries == nullptr) {
    return nullptr;
  }
  if (ordinal >= 0 && ordinal < most_devices) {
    queries->query = reinterpret_cast<decltype(gridtune_query)*>(query_function);
    queries->current_device = reinterpret_cast<int (*)(int*)>(device_function);
    queries->handles.at(ordinal) = reinterpret_cast<gridtune_handle*>(handle);
    queries->owners.at(ordinal).reset(Py_NewRef(owner));
  }
  Py_RETURN_NONE;
}

PyObject* query(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  Queries* queries = count == 2 ? queries_in(arguments[0]) : nullptr;
  if (queries == nullptr) {
    return PyErr_Format(PyExc_TypeError, "query takes the result of new_queries, and a size");
  }
  // As in libgridtune, a thread without a context is on device 0.
  int ordinal = 0;
  if (queries->current_device != nullptr && queries->current_device(&ordinal) != 0) {
    ordinal = 0;
  }
  gridtune_handle* handle = ordinal < most_devices ? queries->handles[ordinal] : nullptr;
  std::array<std::uint64_t, 3> size{1, 1, 1};
  gridtune_answer answer{};
  if (handle == nullptr || !read_size(arguments[1], queries->dimensions, size) ||
      queries->query(handle, size[0], size[1], size[2], &answer) != GRIDTUNE_OK) {
    Py_RETURN_NONE;
  }
  if (!queries->last_launch || std::memcmp(&answer, &queries->last_answer, sizeof answer) != 0) {
    queries->last_launch = launch_of(*queries, answer);
    queries->last_answer = answer;
  }
  return Py_XNewRef(queries->last_launch.get());
}

}  // namespace gridtune::python
