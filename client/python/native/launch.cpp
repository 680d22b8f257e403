// Launches a Triton kernel whose arguments are like those of an earlier launch. It looks the
// compiled kernel up by a signature of all that Triton specialises on, and calls Triton's launcher.
// triton/_launcher.py makes the tuples that it reads.
#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <utility>

#include "client/python/native/functions.hpp"
#include "client/python/native/reference.hpp"

namespace gridtune::python {
namespace {

constexpr std::size_t most_parameters = 128;
constexpr Py_ssize_t most_options = 16;

/// The fields of `_Table`.
enum class TableField : std::uint8_t {
  positions,
  is_exact,
  routes,
  numbers,
  tensor_types,
  specialization_of,
  current_device,
  current_stream,
  attributes,
  on_miss,
};

/// The fields of `_Route`.
enum class RouteField : std::uint8_t {
  bound,
  values,
  launcher,
  leading,
  takes_tuple,
  kernel,
  config
};

struct Names {
  PyObject* data_ptr = PyUnicode_InternFromString("data_ptr");
  PyObject* dtype = PyUnicode_InternFromString("dtype");
  PyObject* is_cuda = PyUnicode_InternFromString("is_cuda");
  PyObject* best_config = PyUnicode_InternFromString("best_config");
};

const Names& names() {
  static const Names interned;
  return interned;
}

/// A guard is (container, key, value) or (object, attribute, value), or (container, None, length).
bool holds(PyObject* guard) {
  PyObject* owner = PyTuple_GetItem(guard, 0);
  PyObject* name = PyTuple_GetItem(guard, 1);
  PyObject* value = PyTuple_GetItem(guard, 2);
  if (name == Py_None) {
    return PyObject_Size(owner) == PyLong_AsSsize_t(value);
  }
  const bool is_attribute = !PyDict_CheckExact(owner) && PyUnicode_CheckExact(name);
  return Reference{is_attribute ? PyObject_GetAttr(owner, name) : PyObject_GetItem(owner, name)}
             .get() == value;
}

bool all_hold(PyObject* guards) {
  for (Py_ssize_t i = 0, count = PyTuple_Size(guards); i < count; ++i) {
    if (!holds(PyTuple_GetItem(guards, i))) {
      PyErr_Clear();
      return false;
    }
  }
  return true;
}

bool has_only_integers(PyObject* tuple) {
  for (Py_ssize_t i = 0; i < PyTuple_Size(tuple); ++i) {
    if (!PyLong_CheckExact(PyTuple_GetItem(tuple, i))) {
      return false;
    }
  }
  return true;
}

/// The arguments of one launch, in the order of the kernel's parameters.
class BoundCall {
 public:
  explicit BoundCall(PyObject* table) : table_(table) {}
  BoundCall(const BoundCall&) = delete;
  BoundCall& operator=(const BoundCall&) = delete;
  ~BoundCall() {
    for (Py_ssize_t i = 0; i < described_; ++i) {
      Py_XDECREF(addresses_[i]);
    }
  }

  /// Returns false for a call that only Triton can make sense of. It may leave an exception set.
  bool bind(PyObject* const* arguments, Py_ssize_t count, PyObject* keywords, long device) {
    char* is_exact = nullptr;
    PyBytes_AsStringAndSize(field(table_, TableField::is_exact), &is_exact, &parameters_);
    if (parameters_ > static_cast<Py_ssize_t>(most_parameters) || count > parameters_) {
      return false;
    }
    std::fill(std::copy_n(arguments, count, values_.begin()), values_.begin() + parameters_,
              nullptr);
    add(Token::integer, device);
    Py_ssize_t options = 0;
    for (Py_ssize_t i = 0, named = keywords != nullptr ? PyTuple_Size(keywords) : 0; i < named;
         ++i) {
      PyObject* name = PyTuple_GetItem(keywords, i);
      if (PyObject* position = PyDict_GetItem(field(table_, TableField::positions), name)) {
        if (std::exchange(values_.at(PyLong_AsSsize_t(position)), arguments[count + i]) !=
            nullptr) {
          return false;
        }
      } else if (++options > most_options || !add_exactly(name) ||
                 !add_exactly(arguments[count + i])) {
        return false;
      }
    }
    while (described_ < parameters_) {
      const Py_ssize_t i = described_++;
      addresses_[i] = nullptr;
      if (values_[i] == nullptr ? !add(Token::absent, 0)
                                : (is_exact[i] != 0 ? !add_exactly(values_[i]) : !add_kind(i))) {
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] Reference signature() const {
    return Reference{PyBytes_FromStringAndSize(reinterpret_cast<const char*>(words_.data()),
                                               static_cast<Py_ssize_t>(used_ * sizeof words_[0]))};
  }

  /// What a grid function is given: the route's values by name, with those of this call.
  [[nodiscard]] Reference by_name(PyObject* route) const {
    Reference bound{PyDict_Copy(field(route, RouteField::bound))};
    PyObject* name = nullptr;
    PyObject* position = nullptr;
    for (Py_ssize_t at = 0, i = 0;
         bound && PyDict_Next(field(table_, TableField::positions), &at, &name, &position) != 0;
         ++i) {
      if (values_[i] != nullptr && PyDict_SetItem(bound.get(), name, values_[i]) != 0) {
        return nullptr;
      }
    }
    return bound;
  }

  [[nodiscard]] Py_ssize_t parameters() const { return parameters_; }

  /// A tensor goes as its address, which spares the launcher a second look at it.
  void fill(PyObject* tuple, Py_ssize_t first, PyObject* route) const {
    PyObject* own = field(route, RouteField::values);
    for (Py_ssize_t i = 0; i < parameters_; ++i) {
      PyObject* value = values_[i] != nullptr ? values_[i] : PyTuple_GetItem(own, i);
      PyTuple_SetItem(tuple, first + i,
                      Py_NewRef(addresses_[i] != nullptr ? addresses_[i] : value));
    }
  }

 private:
  enum class Token : std::uint8_t {
    absent,
    singleton,
    integer,
    object,
    real,
    integer_kind,
    tensor
  };

  bool add(Token token, std::uint64_t value) {
    words_[used_++] = static_cast<std::uint64_t>(token);
    words_[used_++] = value;
    return true;
  }

  bool add_exactly(PyObject* value) {
    if (value == Py_None || PyBool_Check(value)) {
      return add(Token::singleton, reinterpret_cast<std::uintptr_t>(value));
    }
    if (PyLong_CheckExact(value)) {
      int overflow = 0;
      return add(Token::integer, PyLong_AsLongLongAndOverflow(value, &overflow)) && overflow == 0;
    }
    if (PyFloat_CheckExact(value)) {
      return add(Token::real, std::bit_cast<std::uint64_t>(PyFloat_AsDouble(value)));
    }
    // Any other tuple may hold a tensor, or equal one for which Triton compiles other code.
    return (!PyTuple_Check(value) || has_only_integers(value)) && add_numbered(value);
  }

  /// Equal objects get the same number. An array gets none, since that would keep it alive.
  bool add_numbered(PyObject* value) {
    PyObject* numbers = field(table_, TableField::numbers);
    if (PyObject* known = PyDict_GetItemWithError(numbers, value)) {
      return add(Token::object, PyLong_AsSsize_t(known));
    }
    if (PyErr_Occurred() != nullptr || PyObject_HasAttr(value, names().data_ptr) != 0) {
      return false;
    }
    const Py_ssize_t number = PyDict_Size(numbers);
    const Reference fresh{PyLong_FromSsize_t(number)};
    return fresh && PyDict_SetItem(numbers, value, fresh.get()) == 0 && add(Token::object, number);
  }

  /// Triton compiles for an integer's width, for 1 and for a multiple of 16, and likewise for a
  /// tensor's type and address. For any other kind, such as a descriptor, Triton is asked.
  bool add_kind(Py_ssize_t i) {
    constexpr unsigned alignment = 16;
    PyObject* value = values_[i];
    if (PyLong_CheckExact(value)) {
      int overflow = 0;
      const long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
      const bool is_wide = number < INT_MIN || number > INT_MAX;
      return overflow == 0 && add(Token::integer_kind, (is_wide ? 4 : 0) + (number == 1 ? 2 : 0) +
                                                           (number % alignment == 0 ? 1 : 0));
    }
    if (PyFloat_CheckExact(value)) {
      return add(Token::absent, 1);
    }
    if (value == Py_None || PyBool_Check(value)) {
      return add_exactly(value);
    }
    if (!is_tensor(value)) {
      const Reference kind{PyObject_CallFunctionObjArgs(
          field(table_, TableField::specialization_of), value, nullptr)};
      return kind && add_numbered(kind.get());
    }
    // Each of PyTorch's types is one object that is never freed.
    const Reference type{PyObject_GetAttr(value, names().dtype)};
    if (!type || Reference{PyObject_GetAttr(value, names().is_cuda)}.get() != Py_True) {
      return false;
    }
    addresses_[i] = PyObject_CallMethodObjArgs(value, names().data_ptr, nullptr);
    return addresses_[i] != nullptr &&
           add(Token::tensor,
               reinterpret_cast<std::uintptr_t>(type.get()) +
                   (PyLong_AsUnsignedLongLongMask(addresses_[i]) % alignment == 0 ? 1 : 0));
  }

  [[nodiscard]] bool is_tensor(PyObject* value) const {
    PyObject* types = field(table_, TableField::tensor_types);
    auto* type = reinterpret_cast<PyObject*>(Py_TYPE(value));
    return type == PyTuple_GetItem(types, 0) || type == PyTuple_GetItem(types, 1);
  }

  // The arrays are left uninitialised, since most of each is never used.
  PyObject* table_;
  Py_ssize_t parameters_ = 0;
  Py_ssize_t described_ = 0;
  std::size_t used_ = 0;
  std::array<PyObject*, most_parameters> values_;     // borrowed; null if not given
  std::array<PyObject*, most_parameters> addresses_;  // owned; null unless it is a tensor
  std::array<std::uint64_t, 2 * (1 + most_parameters + (2 * most_options))> words_;
};

PyObject* follow(PyObject* table, PyObject* route, const BoundCall& call, PyObject* grid,
                 PyObject* device) {
  Reference computed;
  if (PyCallable_Check(grid) != 0) {
    const Reference bound = call.by_name(route);
    computed.reset(bound ? PyObject_CallFunctionObjArgs(grid, bound.get(), nullptr) : nullptr);
    grid = computed.get();
  }
  const Py_ssize_t axes = grid != nullptr ? PySequence_Size(grid) : -1;
  if (axes < 0) {
    return nullptr;
  }
  constexpr Py_ssize_t grid_and_stream = 4;
  PyObject* leading = field(route, RouteField::leading);
  const Py_ssize_t first = grid_and_stream + PyTuple_Size(leading);
  const bool takes_tuple = field(route, RouteField::takes_tuple) == Py_True;
  const Reference all{PyTuple_New(first + (takes_tuple ? 1 : call.parameters()))};
  const auto put = [&all](Py_ssize_t at, PyObject* owned) {
    return owned != nullptr && PyTuple_SetItem(all.get(), at, owned) == 0;
  };
  const auto side = [&](Py_ssize_t axis) {
    return axis == 0 || axis < axes ? PySequence_GetItem(grid, axis) : PyLong_FromLong(1);
  };
  if (!all || !put(0, side(0)) || !put(1, side(1)) || !put(2, side(2)) ||
      !put(3, PyObject_CallFunctionObjArgs(field(table, TableField::current_stream), device,
                                           nullptr)) ||
      (takes_tuple && !put(first, PyTuple_New(call.parameters())))) {
    return nullptr;
  }
  for (Py_ssize_t at = grid_and_stream; at < first; ++at) {
    put(at, Py_NewRef(PyTuple_GetItem(leading, at - grid_and_stream)));
  }
  takes_tuple ? call.fill(PyTuple_GetItem(all.get(), first), 0, route)
              : call.fill(all.get(), first, route);
  if (PyDict_SetItem(field(table, TableField::attributes), names().best_config,
                     field(route, RouteField::config)) != 0 ||
      !Reference{PyObject_Call(field(route, RouteField::launcher), all.get(), nullptr)}) {
    return nullptr;
  }
  return Py_NewRef(field(route, RouteField::kernel));
}

/// Calls `function(signature, grid, *args, **kwargs)`.
PyObject* hand_to(PyObject* function, PyObject* signature, PyObject* const* arguments,
                  Py_ssize_t count, PyObject* keywords) {
  const Reference positional{PyTuple_New(count + 1)};
  const Reference named{PyDict_New()};
  if (!positional || !named) {
    return nullptr;
  }
  for (Py_ssize_t i = 0; i <= count; ++i) {
    PyTuple_SetItem(positional.get(), i, Py_NewRef(i == 0 ? signature : arguments[i - 1]));
  }
  for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_Size(keywords); ++i) {
    if (PyDict_SetItem(named.get(), PyTuple_GetItem(keywords, i), arguments[count + i]) != 0) {
      return nullptr;
    }
  }
  return PyObject_Call(function, positional.get(), named.get());
}

}  // namespace

PyObject* launch(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count,
                 PyObject* keywords) {
  if (count < 2 || !PyTuple_Check(arguments[0]) ||
      field(arguments[0], TableField::on_miss) == nullptr) {
    return PyErr_Format(PyExc_TypeError, "launch takes a table, a grid and the kernel's arguments");
  }
  PyObject* table = arguments[0];
  PyObject* on_miss = field(table, TableField::on_miss);
  const Reference device{PyObject_CallNoArgs(field(table, TableField::current_device))};
  if (!device) {
    return nullptr;
  }
  BoundCall call{table};
  if (!call.bind(arguments + 2, count - 2, keywords, PyLong_AsLong(device.get()))) {
    PyErr_Clear();
    return hand_to(on_miss, Py_None, arguments + 1, count - 1, keywords);
  }
  const Reference signature = call.signature();
  if (!signature) {
    return nullptr;
  }
  const Reference known{
      Py_XNewRef(PyDict_GetItem(field(table, TableField::routes), signature.get()))};
  PyObject* route = known && all_hold(PyTuple_GetItem(known.get(), 0))
                        ? PyTuple_GetItem(known.get(), 1)
                        : on_miss;
  return PyTuple_Check(route) ? follow(table, route, call, arguments[1], device.get())
                              : hand_to(route, signature.get(), arguments + 1, count - 1, keywords);
}

}  // namespace gridtune::python
