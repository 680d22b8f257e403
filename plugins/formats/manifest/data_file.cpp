#include "data_file.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <vector>

#include "error.hpp"
#include "expression.hpp"

namespace gridtune {
namespace {

constexpr std::string_view npy_mark = "\x93NUMPY";

struct NumpyArray {
  ElementType type;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<std::uint64_t> shape;
  std::string_view data;
};

/// The header is a Python dictionary. `closer` is the last character of this key's value.
Value header_value(std::string_view header, const std::string& key, char closer) {
  const std::size_t colon = header.find(':', header.find(key));
  const std::size_t start = header.find_first_not_of(": ", colon);
  const std::size_t end = start < header.size() ? header.find(closer, start + 1) : start;
  if (end == std::string_view::npos) {
    throw Error("has a damaged header, with no {}", key);
  }
  return Expression{std::string{header.substr(start, end + 1 - start)},
                    {},
                    "has a header that is damaged, or is not of plain numbers"}
      .evaluate({});
}

ElementType type_of(const std::string& code) {
  const std::map<char, std::string> kinds{
      {'f', "float"}, {'i', "int"}, {'u', "uint"}, {'b', "uint"}};
  const auto type = code.size() == 3 && kinds.contains(code[1])
                        ? find_type(kinds.at(code[1]) + std::to_string(8 * (code[2] - '0')))
                        : std::nullopt;
  if (!type || type->lanes != 1) {
    throw Error("holds \"{}\", and not integers or real numbers", code);
  }
  return *type;
}

NumpyArray parse_npy(std::string_view bytes) {
  const std::size_t start = bytes.size() > 6 && bytes[6] == 1 ? 10 : 12;
  std::size_t length = 0;
  if (bytes.size() >= start) {
    std::memcpy(&length, &bytes[8], start - 8);
  }
  if (bytes.size() < start + length) {
    throw Error("is cut short");
  }
  const std::string_view header = bytes.substr(start, length);
  const ParameterValue described = header_value(header, "descr", '\'').parameter();
  const auto* code = std::get_if<std::string>(&described);
  NumpyArray array{type_of(code != nullptr ? *code : "")};
  array.big_endian = code->front() == '>';
  array.fortran_order = header_value(header, "fortran_order", 'e').truth();
  array.data = bytes.substr(start + length);
  double wanted = array.type.bytes();
  const Value shape = header_value(header, "shape", ')');
  for (const Value& extent : shape.list()) {
    array.shape.push_back(static_cast<std::uint64_t>(extent.whole()));
    wanted *= static_cast<double>(array.shape.back());
  }
  if (wanted > static_cast<double>(array.data.size())) {
    throw Error("is cut short");
  }
  array.data = array.data.substr(0, static_cast<std::size_t>(wanted));
  return array;
}

/// Where the element that C would put at `index` lies in Fortran's order.
std::size_t fortran_index(const std::vector<std::uint64_t>& shape, std::size_t index) {
  std::size_t position = 0;
  for (const std::uint64_t extent : std::views::reverse(shape)) {
    position = (position * extent) + (index % extent);
    index /= extent;
  }
  return position;
}

std::string converted(const NumpyArray& array, const ElementType& type) {
  const std::size_t width = array.type.bytes();
  const std::size_t count = array.data.size() / width;
  std::string values(count * type.scalar_bytes, '\0');
  for (std::size_t i = 0; i < count; ++i) {
    std::string item{array.data.substr(
        width * (array.fortran_order ? fortran_index(array.shape, i) : i), width)};
    if (array.big_endian) {
      std::ranges::reverse(item);
    }
    if (array.type.scalar == type.scalar) {
      item.copy(&values[i * width], width);
      continue;
    }
    try {
      store_value(type, load_value(array.type, item.data()), &values[i * type.scalar_bytes]);
    } catch (const Error& error) {
      throw Error("has an element, number {}, that cannot be used: {}", i, error.what());
    }
  }
  return values;
}

}  // namespace

std::string read_data_file(std::string bytes, const ElementType& type) {
  if (bytes.starts_with("PK\x03\x04") && bytes.find(".npy") < 300) {
    throw Error("is a .npz archive; save each array with numpy.save");
  }
  if (bytes.starts_with(npy_mark)) {
    bytes = converted(parse_npy(bytes), type);
  }
  if (bytes.empty() || bytes.size() % type.bytes() != 0) {
    throw Error("has {} bytes of data, which is not one or more whole {}", bytes.size(), type.name);
  }
  return bytes;
}

}  // namespace gridtune
