#include <algorithm>
#include <array>

#include "client/formats/manifest/contents.hpp"
#include "client/formats/manifest/package.hpp"
#include "client/model/error.hpp"

namespace gridtune {
namespace {

/// How many of a formula's first elements are checked, beside its last. A sweep checks them all.
constexpr std::uint64_t elements_tried = 4096;

void check_names(const Package& package) {
  for (const Argument& constant : package.manifest().constants) {
    if (!package.mentions(constant.name)) {
      throw Error("{}: the source has no variable \"{}\"", constant.place, constant.name);
    }
  }
  for (const auto& [name, place] : package.manifest().for_the_source) {
    if (!package.mentions(name)) {
      throw Error("{}: neither the source nor the manifest uses it", place);
    }
  }
}

bool uses_launch(const Manifest& manifest, const Expression& expression) {
  const std::size_t end = manifest.names(Scope::launch).size() - 1;
  for (std::size_t slot = manifest.parameters.size() + manifest.axes.size(); slot < end; ++slot) {
    if (expression.uses(slot)) {
      return true;
    }
  }
  return false;
}

void check_formula(const ElementType& type, const Expression& formula, std::uint64_t length,
                   Value::List values) {
  const std::uint64_t lanes = length * type.lanes;
  std::array<char, sizeof(double)> unused{};
  for (std::uint64_t i = 0; i < std::min(lanes, elements_tried + 1); ++i) {
    values.back() = static_cast<std::int64_t>(i < elements_tried ? i : lanes - 1);
    store_element(type, formula, values, unused.data());
  }
}

void check_values(const Package& package, const std::vector<Argument>& arguments,
                  const Value::List& values) {
  for (const Argument& argument : arguments) {
    check_values(package, argument.fields, values);
    for (const Expression& lane : argument.lanes) {
      if (!uses_launch(package.manifest(), lane)) {
        check_formula(argument.type, lane, 1, values);
      }
    }
    for (const Contents& contents : {argument.fill, argument.expected.value_or(Contents{})}) {
      if (contents.formula) {
        check_formula(argument.type, *contents.formula, length_of(package, argument, values),
                      values);
      }
    }
  }
}

/// A value that suits only some of the sizes, such as n / 2, leaves those to be tuned.
void check_values_at_some_size(const Package& package, const std::vector<Size>& sizes) {
  const Manifest& manifest = package.manifest();
  std::string first_error;
  for (const Size& size : sizes) {
    try {
      const Value::List values = manifest.values(manifest.reference, size, {1, 1});
      check_values(package, manifest.arguments, values);
      check_values(package, manifest.constants, values);
      return;
    } catch (const Error& error) {
      first_error = first_error.empty() ? error.what() : first_error;
    }
  }
  throw Error("{}", first_error);
}

/// The sizes to check: those listed, or the ends of the range and its steps along the diagonal.
std::vector<Size> sizes_of(const Manifest& manifest) {
  if (!manifest.sizes.empty()) {
    return manifest.sizes;
  }
  std::vector<Size> sizes{manifest.range.min};
  while (sizes.back() != manifest.range.max) {
    Size next = sizes.back();
    for (unsigned axis = 0; axis < 3; ++axis) {
      next[axis] += std::min(next[axis], manifest.range.max[axis] - next[axis]);
    }
    sizes.push_back(next);
  }
  return sizes;
}

}  // namespace

void validate_package(const Package& package) {
  const Manifest& manifest = package.manifest();
  if (!manifest.faults.empty()) {
    throw Error("{}", manifest.faults.front());
  }
  static_cast<void>(package.spec());
  static_cast<void>(enumerate_space(manifest));
  if (package.kind() == SourceKind::cuda) {
    check_names(package);
  }
  const Value::List largest = manifest.values(manifest.reference, manifest.range.max, {1, 1});
  const std::vector<Size> sizes = sizes_of(manifest);
  for (const Argument* buffer : manifest.buffers()) {
    static_cast<void>(length_of(package, *buffer, largest));
    if (const auto& range = buffer->fill.range) {
      for (const Size& size : sizes) {
        static_cast<void>(
            range_of(buffer->type, *range, manifest.values(manifest.reference, size)));
      }
    }
  }
  check_values_at_some_size(package, sizes);
}

}  // namespace gridtune
