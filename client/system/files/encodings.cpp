#include "client/system/files/encodings.hpp"

#include <iconv.h>

#include <algorithm>

#include "client/model/error.hpp"

namespace gridtune {

bool has_utf16_mark(std::string_view bytes) {
  return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
}

std::string plain_text(std::string bytes, std::string_view file) {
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
  // Zero bytes may only end the text, as they do in PTX that was dumped from NVRTC.
  const auto end = std::ranges::find(text, '\0');
  if (unread != 0 || std::any_of(end, text.end(), [](char c) { return c != '\0'; })) {
    throw Error("{}:{}: this is not {} text; save the file as UTF-8", file,
                1 + std::count(text.begin(), end, '\n'), encoding);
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

}  // namespace gridtune
