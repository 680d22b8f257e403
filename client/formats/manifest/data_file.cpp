#include "client/formats/manifest/data_file.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <ranges>
#include <vector>

#include "client/formats/expression/expression.hpp"
#include "client/formats/manifest/source_text.hpp"
#include "client/model/error.hpp"
#include "client/model/text.hpp"

namespace gridtune {
namespace {

constexpr std::string_view npy_mark = "\x93NUMPY";

struct NumpyArray {
  ElementType type;  ///< a complex number has two lanes, and a record one for each field
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<std::uint64_t> shape;
  std::string_view data;
};

/// The header is a Python dictionary of texts, truth values, lists and tuples.
Value header_value(std::string_view header, const std::string& key) {
  const std::map<char, char> closers{{'\'', '\''}, {'"', '"'}, {'[', ']'},
                                     {'(', ')'},   {'T', 'e'}, {'F', 'e'}};
  const std::size_t colon = header.find(':', header.rfind(key));
  const std::size_t start = header.find_first_not_of(": ", colon);
  const std::size_t end = start < header.size() && closers.contains(header[start])
                              ? header.find(closers.at(header[start]), start + 1)
                              : std::string_view::npos;
  if (end == std::string_view::npos) {
    throw Error("has a damaged header, with no {}", key);
  }
  std::string text{header.substr(start, end + 1 - start)};
  if (text.starts_with('(')) {
    std::erase(text, 'L');  // Python 2 wrote (3L, 4L).
  }
  return Expression{text, {}, "has a header that is damaged, or is not of plain numbers"}.evaluate(
      {});
}

/// Such as "<f4". The fields of a record must all have the same one.
std::string type_code(const Value& described) {
  if (!described.is_list()) {
    return to_text(described.parameter());
  }
  std::string code;
  for (const Value& field : described.list()) {
    const std::string own = field.list().size() == 2 ? to_text(field.list()[1].parameter()) : "";
    if (own.empty() || (!code.empty() && own != code)) {
      throw Error("holds records whose fields differ in type; save each field as an array");
    }
    code = own;
  }
  return code;
}

ElementType type_of(const std::string& code, const ElementType& wanted) {
  // NumPy saves bfloat16 and the 8-bit floats, which it lacks, as plain bytes.
  const std::map<std::string, std::string> names{
      {"b1", "uint8"},
      {"u1", "uint8"},
      {"u2", "uint16"},
      {"u4", "uint32"},
      {"u8", "uint64"},
      {"i1", "int8"},
      {"i2", "int16"},
      {"i4", "int32"},
      {"i8", "int64"},
      {"f2", "half"},
      {"f4", "float"},
      {"f8", "double"},
      {"c8", "float2"},
      {"c16", "double2"},
      {"f1", "float8_e5m2"},
      {"V1", wanted.scalar == GRIDTUNE_F8_E4M3   ? "float8_e4m3"
             : wanted.scalar == GRIDTUNE_F8_E5M2 ? "float8_e5m2"
                                                 : ""},
      {"V2", wanted.scalar == GRIDTUNE_BF16 ? "bfloat16" : ""}};
  const auto name = names.find(code.substr(code.find_first_of("<>|=") == 0 ? 1 : 0));
  const auto type = name != names.end() ? find_type(name->second) : std::nullopt;
  if (!type) {
    throw Error("holds \"{}\", and not integers, or real or complex numbers of a GPU's types",
                printable(code));
  }
  if (type->lanes == 2 && wanted.lanes % 2 != 0) {
    throw Error("holds complex numbers, which need a type such as {}, and not {}", type->name,
                wanted.name);
  }
  return *type;
}

NumpyArray parse_npy(std::string_view bytes, const ElementType& type) {
  const std::size_t start = bytes.size() > 6 && bytes[6] == 1 ? 10 : 12;
  std::size_t length = 0;
  if (bytes.size() >= start) {
    std::memcpy(&length, &bytes[8], start - 8);
  }
  if (bytes.size() < start + length) {
    throw Error("is cut short");
  }
  const std::string_view header = bytes.substr(start, length);
  const Value described = header_value(header, "descr");
  const std::string code = type_code(described);
  NumpyArray array{type_of(code, type)};
  array.type.lanes *= described.is_list() ? described.list().size() : 1;
  array.big_endian = code.starts_with('>');
  array.fortran_order = header_value(header, "fortran_order").truth();
  array.data = bytes.substr(start + length);
  double wanted = array.type.bytes();
  const Value shape = header_value(header, "shape");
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

/// `load_value` rounds the largest unsigned integers.
std::string shown(const ElementType& type, const char* bytes) {
  if (type.scalar != GRIDTUNE_U64) {
    return to_text(load_value(type, bytes).parameter());
  }
  std::uint64_t whole = 0;
  std::memcpy(&whole, bytes, sizeof whole);
  return std::to_string(whole);
}

std::string converted(const NumpyArray& array, const ElementType& type) {
  const bool same_type = array.type.scalar == type.scalar;
  if (same_type && !array.big_endian && !array.fortran_order) {
    return std::string{array.data};
  }
  const std::size_t width = array.type.scalar_bytes;
  const std::size_t lanes = array.type.lanes;
  const std::size_t count = array.data.size() / width;
  std::string values(count * type.scalar_bytes, '\0');
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t from =
        array.fortran_order ? (fortran_index(array.shape, i / lanes) * lanes) + (i % lanes) : i;
    std::string item{array.data.substr(width * from, width)};
    if (array.big_endian) {
      std::ranges::reverse(item);
    }
    if (same_type) {
      item.copy(&values[i * width], width);
      continue;
    }
    try {
      store_value(type, load_value(array.type, item.data()), &values[i * type.scalar_bytes]);
    } catch (const Error&) {
      throw Error("has {} at index {}, which does not fit in the type {}",
                  shown(array.type, item.data()), i / lanes, type.name);
    }
  }
  return values;
}

/// A file that is named as text is text if it can be printed, however short it is. Only the name
/// tells UTF-16 without a byte order mark from small 16-bit integers.
bool is_named_text(std::string_view bytes, std::string_view name) {
  const std::string start{bytes.substr(0, 4096)};
  return (has_ending(name, ".txt") || has_ending(name, ".csv") || has_ending(name, ".tsv")) &&
         (is_printable(bytes) || is_text("\xff\xfe" + start) || is_text("\xfe\xff" + start));
}

/// A buffer of bytes may hold text. A buffer of integers may hold any file whose name ends in .raw.
void require_raw_values(std::string_view bytes, const ElementType& type, std::string_view name) {
  if (is_large_file_pointer(bytes)) {
    throw Error("only points to a large file; fetch that with `git lfs pull` or `git annex get`");
  }
  if (!type.is_real() && has_ending(name, ".raw")) {
    return;
  }
  auto format = binary_format(bytes);
  // Ordinary 8-bit floats are printable bytes, so only the name tells them from text.
  const bool is_wide = type.scalar_bytes > 1;
  if (!format && ((is_wide && is_text(bytes)) ||
                  ((is_wide || type.is_real()) && is_named_text(bytes, name)))) {
    format = "text";
  }
  if (format) {
    throw Error("is {}, and not raw values; save the array with numpy.save{}", *format,
                type.is_real() ? "" : ", or end the name in .raw if its own bytes are the data");
  }
  if (has_ending(name, ".npy")) {
    throw Error("has no NumPy header; if it holds raw values, give it another ending");
  }
}

}  // namespace

std::string read_data_file(std::string bytes, const ElementType& type, std::string_view name) {
  if (bytes.starts_with(npy_mark)) {
    bytes = converted(parse_npy(bytes, type), type);
  } else {
    require_raw_values(bytes, type, name);
  }
  if (bytes.empty() || bytes.size() % type.bytes() != 0) {
    throw Error("has {} bytes of data, which is not one or more whole {}", bytes.size(), type.name);
  }
  return bytes;
}

}  // namespace gridtune
