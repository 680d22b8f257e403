#include "client/system/files/encodings.hpp"

#include <iconv.h>

#include <charconv>
#include <optional>

#include "client/model/error.hpp"

namespace gridtune {
namespace {

std::optional<std::string> as_utf8(std::string bytes, const char* encoding) {
  iconv_t converter = ::iconv_open("UTF-8", encoding);
  if (converter == reinterpret_cast<iconv_t>(-1)) {
    return std::nullopt;
  }
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  ::iconv(converter, &from, &unread, &to, &room);
  ::iconv_close(converter);
  text.resize(text.size() - room);
  return unread == 0 ? std::optional{std::move(text)} : std::nullopt;
}

std::string decoded(const std::string& bytes) {
  const bool big = bytes.starts_with("\xfe\xff") || (bytes.size() > 1 && bytes[0] == '\0');
  const bool little = bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[1] == '\0');
  const char* wide = big ? "UTF-16BE" : "UTF-16LE";
  auto text = as_utf8(bytes, big || little ? wide : "UTF-8");
  return text ? std::move(*text) : as_utf8(bytes, "ISO-8859-1").value_or(bytes);
}

}  // namespace

std::string plain_text(std::string_view bytes) {
  const std::string text = decoded(std::string{bytes});
  std::string plain;
  plain.reserve(text.size());
  for (std::size_t i = text.starts_with("\xef\xbb\xbf") ? 3 : 0; i < text.size(); ++i) {
    if (text[i] != '\r' || text[i + 1] != '\n') {
      plain += text[i] == '\r' ? '\n' : text[i];
    }
  }
  return plain;
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view alphabet = "0123456789abcdef";
  std::string digits;
  digits.reserve(2 * bytes.size());
  for (const unsigned char byte : bytes) {
    digits += alphabet[byte >> 4U];
    digits += alphabet[byte & 15U];
  }
  return digits;
}

std::string from_hex(std::string_view digits) {
  std::string bytes;
  for (; !digits.empty(); digits.remove_prefix(2)) {
    unsigned char byte = 0;
    if (digits.size() < 2 ||
        std::from_chars(&digits[0], &digits[1] + 1, byte, 16).ptr != &digits[1] + 1) {
      throw Error("bytes are not pairs of hex digits");
    }
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace gridtune
