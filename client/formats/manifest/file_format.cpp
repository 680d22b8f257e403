#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <set>
#include <string>

#include "client/formats/manifest/data_file.hpp"
#include "client/model/error.hpp"
#include "client/system/files/encodings.hpp"

namespace gridtune {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view name;
  std::string_view mark;
  std::size_t offset = 0;
  /// A further test, for a mark so short that raw values may begin with it.
  bool (*confirms)(std::string_view bytes) = nullptr;
};

template <class Number>
Number number_at(std::string_view bytes, std::size_t offset) {
  Number number = 0;
  if (offset + sizeof number <= bytes.size()) {
    std::memcpy(&number, &bytes[offset], sizeof number);
  }
  return number;
}

bool has_one_of(std::string_view bytes, std::size_t offset, std::string_view wanted) {
  return offset < bytes.size() && wanted.find(bytes[offset]) != std::string_view::npos;
}

/// RFC 1952 reserves three bits of the flags, and lists the extra flags and the systems.
bool is_gzip(std::string_view bytes) {
  const auto system = number_at<std::uint8_t>(bytes, 9);
  return number_at<std::uint8_t>(bytes, 3) < 0x20 && has_one_of(bytes, 8, "\0\2\4"sv) &&
         (system < 20 || system == 255) && bytes.size() >= 18;
}

/// A pickle has its protocol's number, then an opcode that can come first, and ends with STOP.
bool is_pickle(std::string_view bytes) {
  return has_one_of(bytes, 1, "\2\3\4\5") && has_one_of(bytes, 2, "\x95\x8a(]}c") &&
         bytes.ends_with('.');
}

/// The length of a JSON header comes first.
bool is_safetensors(std::string_view bytes) {
  const auto length = number_at<std::uint64_t>(bytes, 0);
  return length <= bytes.size() - 8 &&
         bytes.substr(8, length).find("\"data_offsets\"") != std::string_view::npos;
}

bool is_netpbm(std::string_view bytes) {
  return has_one_of(bytes, 1, "456fF") && has_one_of(bytes, 2, "\n\r ") &&
         has_one_of(bytes, 3, "\n#123456789") && is_text(bytes.substr(2, 6));
}

bool is_bitmap(std::string_view bytes) {
  return number_at<std::uint32_t>(bytes, 2) == bytes.size();
}

bool is_jpeg(std::string_view bytes) { return bytes.ends_with("\xff\xd9"); }

bool is_utf32(std::string_view bytes) { return bytes.ends_with("\n\0\0\0"sv); }

constexpr auto formats = std::to_array<Format>({
    {"a zip archive, such as a .npz or a .pt", "PK\3\4"},
    {"a gzip file", "\x1f\x8b\x08", 0, is_gzip},
    {"a bzip2 file", "1AY&SY", 4},
    {"an xz file", "\xfd\x37zXZ"},
    {"a Zstandard file", "\x28\xb5\x2f\xfd"},
    {"an LZ4 file", "\x04\x22\x4d\x18"},
    {"a 7z archive", "7z\xbc\xaf\x27\x1c"},
    {"a tar archive", "ustar", 257},
    {"a safetensors file", "{", 8, is_safetensors},
    {"a Python pickle", "\x80", 0, is_pickle},
    {"a Python pickle", "cnumpy"},
    {"a PyTorch file", "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46"},
    {"a GGUF file", "GGUF"},
    {"an HDF5 file", "\x89HDF\r\n"},
    {"a MATLAB file", "MATLAB "},
    {"a NetCDF file", "CDF\1"},
    {"a NetCDF file", "CDF\2"},
    {"a NetCDF file", "CDF\5"},
    {"a FITS file", "SIMPLE  ="},
    {"a Parquet file", "PAR1"},
    {"an Arrow file", "ARROW1"},
    {"an SQLite database", "SQLite format 3"},
    {"an Office document", "\xd0\xcf\x11\xe0\xa1\xb1"},
    {"a PNG image", "\x89PNG"},
    {"a JPEG image", "\xff\xd8\xff", 0, is_jpeg},
    {"a TIFF image", "II*\0"sv},
    {"a TIFF image", "MM\0*"sv},
    {"a GIF image", "GIF8"},
    {"a BMP image", "BM", 0, is_bitmap},
    {"a Netpbm image", "P", 0, is_netpbm},
    {"a RIFF file, such as a .wav", "RIFF"},
    {"text in UTF-32", "\xff\xfe\0\0"sv, 0, is_utf32},
    {"a program or a cubin", "\177ELF"},
});

/// The bytes that `is_text` looks at. Raw values show a control character long before this.
constexpr std::size_t sample_bytes = 1 << 16;

bool is_control(unsigned char c) { return c < ' ' && (c < '\t' || c > '\r') && c != '\x1a'; }

/// The bytes that are numbers or lie between numbers, or 0 if there is no list of numbers.
std::size_t numeric_bytes(std::string_view text) {
  constexpr std::string_view separators = " \t\r\n,;|[](){}\"";
  std::size_t others = 0;
  bool has_number = false;
  for (std::size_t at = 0; (at = text.find_first_not_of(separators, at)) < text.size();) {
    const std::string_view word = text.substr(at, text.find_first_of(separators, at) - at);
    double number = 0;
    const bool is_number =
        std::from_chars(word.begin() + (word[0] == '+' ? 1 : 0), word.end(), number).ptr ==
        word.end();
    has_number = has_number || (is_number && word.size() < text.size());
    others += is_number ? 0 : word.size();
    at += word.size();
  }
  return has_number ? text.size() - others : 0;
}

/// The start of a file, decoded only if it is marked as UTF-16. Empty if it has a control
/// character.
std::string printable_start(std::string_view bytes) try {
  const std::string sample{bytes.substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0, sample_bytes)};
  const std::string text = has_utf16_mark(sample) ? plain_text(sample, "") : sample;
  return std::ranges::any_of(text, is_control) ? "" : text;
} catch (const Error&) {
  return "";  // raw values that begin like the mark
}

/// Judges the first lines only, since a sample may end within a character.
bool is_utf8(const std::string& text) try {
  return !plain_text(text.substr(0, text.find('\n', 1024)), "").empty();
} catch (const Error&) {
  return false;
}

}  // namespace

bool is_printable(std::string_view bytes) { return !printable_start(bytes).empty(); }

bool is_large_file_pointer(std::string_view bytes) {
  return bytes.starts_with("version https://git-lfs.") || bytes.starts_with("/annex/objects/");
}

std::optional<std::string_view> binary_format(std::string_view bytes) {
  const auto* found = std::ranges::find_if(formats, [bytes](const Format& format) {
    return bytes.size() > format.offset && bytes.substr(format.offset).starts_with(format.mark) &&
           (format.confirms == nullptr || format.confirms(bytes));
  });
  return found != formats.end() ? std::optional{found->name} : std::nullopt;
}

bool is_text(std::string_view bytes) {
  const std::string text = printable_start(bytes);
  if (text.empty()) {
    return false;
  }
  // The lengths are those below which a few raw values might pass each test by chance.
  const std::size_t numeric = numeric_bytes(text);
  const bool is_table = numeric == text.size() || (text.size() >= 12 && 2 * numeric >= text.size());
  const bool is_unicode = text.size() >= 12 && is_utf8(text);
  const auto unexplained = static_cast<std::size_t>(
      std::ranges::count_if(text, [=](unsigned char c) { return c > 0x7e && !is_unicode; }));
  const bool is_line = unexplained == 0 && text.size() >= 4 && text.ends_with('\n');
  const bool is_prose = 8 * (unexplained + 2) <= text.size() && text.size() >= 24 &&
                        std::set<char>{text.begin(), text.end()}.size() >= 12;
  return is_table || is_line || is_prose;
}

}  // namespace gridtune
