#include "client/system/files/encodings.hpp"

#include <iconv.h>

#include <algorithm>

#include "client/model/error.hpp"

namespace gridtune {
namespace {

/// The error for a file that stops being text after `read`.
Error not_text(std::string_view file, std::string_view read, std::string_view encoding) {
  return Error("{}:{}: this is not {} text; save the file as UTF-8", file,
               1 + std::ranges::count(read, '\n'), encoding);
}

std::string to_utf8(std::string bytes, std::string_view file) {
  const char* encoding = has_utf16_mark(bytes) ? "UTF-16" : "UTF-8";
  iconv_t converter = ::iconv_open("UTF-8", encoding);
  if (converter == reinterpret_cast<iconv_t>(-1)) {
    throw Error("{}: this system's iconv cannot read {}; save the file as UTF-8", file, encoding);
  }
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  ::iconv(converter, &from, &unread, &to, &room);
  ::iconv_close(converter);
  text.resize(text.size() - room);
  if (unread != 0) {
    throw not_text(file, text, encoding);
  }
  return text;
}

/// Drops the byte order mark, and ends every line with "\n".
std::string normalised(const std::string& text, std::string_view file) {
  // Zero bytes may only end the text, as they do in PTX that was dumped from NVRTC.
  const std::size_t end = text.find('\0');
  if (text.find_first_not_of('\0', end) != std::string::npos) {
    throw not_text(file, text.substr(0, end), "UTF-8");
  }
  std::string plain;
  plain.reserve(text.size());
  for (std::size_t i = text.starts_with("\xef\xbb\xbf") ? 3 : 0; i < text.size(); ++i) {
    if (text[i] != '\r' || text[i + 1] != '\n') {
      plain += text[i] == '\r' ? '\n' : text[i];
    }
  }
  return plain;
}

}  // namespace

bool has_utf16_mark(std::string_view bytes) {
  return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
}

std::string plain_text(std::string bytes, std::string_view file) {
  return normalised(to_utf8(std::move(bytes), file), file);
}

std::string source_code(const std::string& bytes, std::string_view file) {
  return normalised(has_utf16_mark(bytes) ? to_utf8(bytes, file) : bytes, file);
}

}  // namespace gridtune
