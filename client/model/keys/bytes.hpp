// Little-endian fields, written and read by one list of fields so that the two cannot disagree.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace gridtune {

static_assert(std::endian::native == std::endian::little);

class DamagedTable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class ByteWriter {
 public:
  template <class... Fields>
  void operator()(const Fields&... fields) {
    (put(fields), ...);
  }

  /// Writes the count of a list; its items follow.
  template <class List>
  void count(const List& list) {
    put(static_cast<std::uint32_t>(list.size()));
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  template <class T>
    requires std::is_scalar_v<T>
  void put(T value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void put(const std::string& text) {
    count(text);
    bytes_ += text;
  }

  std::string bytes_;
};

/// Throws `DamagedTable` rather than read, or allocate for, more than is there.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <class... Fields>
  void operator()(Fields&... fields) {
    (get(fields), ...);
  }

  template <class List>
  void count(List& list) {
    std::uint32_t items = 0;
    get(items);
    if (items > rest_.size() / least_bytes<typename List::value_type>) {
      throw DamagedTable("it is cut short");
    }
    list.resize(items);
  }

  [[nodiscard]] bool is_at_end() const { return rest_.empty(); }

 private:
  /// That an item takes in a file, at the least. No item is eight times smaller there than here.
  template <class Item>
  static constexpr std::size_t least_bytes = (sizeof(Item) + 7) / 8;

  void require(std::size_t length) const {
    if (length > rest_.size()) {
      throw DamagedTable("it is cut short");
    }
  }
  void take(void* into, std::size_t length) {
    require(length);
    std::memcpy(into, rest_.data(), length);
    rest_.remove_prefix(length);
  }

  template <class T>
    requires std::is_scalar_v<T>
  void get(T& value) {
    take(&value, sizeof value);
  }
  void get(bool& value) {
    std::uint8_t byte = 0;
    get(byte);
    value = byte != 0;
  }
  void get(std::string& text) {
    count(text);
    take(text.data(), text.size());
  }

  std::string_view rest_;
};

}  // namespace gridtune
