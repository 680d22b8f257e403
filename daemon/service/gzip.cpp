#include "gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <memory>
#include <new>

#include "error.hpp"

namespace gridtune {
namespace {

constexpr int gzip_window_bits = MAX_WBITS + 16;

using StreamEnd = std::unique_ptr<z_stream, int (*)(z_stream*)>;

z_stream stream_over(std::string_view bytes) {
  z_stream stream{};
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  return stream;
}

}  // namespace

std::string gzip(std::string_view bytes) {
  z_stream stream = stream_over(bytes);
  // Noisy digits repeat only by chance, and Z_FILTERED passes over such short matches.
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window_bits, MAX_MEM_LEVEL,
                   Z_FILTERED) != Z_OK) {
    throw std::bad_alloc();
  }
  const StreamEnd end{&stream, deflateEnd};
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) {
    throw Error("zlib could not compress {} bytes", bytes.size());
  }
  packed.resize(stream.total_out);
  return packed;
}

std::string gunzip(std::string_view bytes, std::size_t max_bytes) {
  z_stream stream = stream_over(bytes);
  if (inflateInit2(&stream, gzip_window_bits) != Z_OK) {
    throw std::bad_alloc();
  }
  const StreamEnd end{&stream, inflateEnd};
  std::string plain;
  std::array<char, 1 << 16> chunk{};
  for (int code = Z_OK; code != Z_STREAM_END;) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    code = inflate(&stream, Z_NO_FLUSH);
    if (code == Z_BUF_ERROR) {
      throw Error("it is truncated");
    }
    if (code != Z_OK && code != Z_STREAM_END) {
      throw Error("it is damaged ({})", stream.msg != nullptr ? stream.msg : zError(code));
    }
    plain.append(chunk.data(), chunk.size() - stream.avail_out);
    if (plain.size() > max_bytes) {
      throw Error("it inflates past the limit of {} MiB", max_bytes >> 20);
    }
  }
  return plain;
}

}  // namespace gridtune
