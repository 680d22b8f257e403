#include "daemon/exchange/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <new>

#include "client/model/error.hpp"

namespace gridtune {
namespace {

constexpr int gzip_window_bits = MAX_WBITS + 16;
constexpr std::size_t piece_bytes = 1 << 16;

template <int (*end)(z_stream*)>
ZlibStream new_stream() {
  return {new z_stream{}, [](z_stream* stream) {
            const std::unique_ptr<z_stream> owner{stream};
            end(stream);
          }};
}

void set_input(z_stream& stream, std::string_view bytes) {
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
}

/// Lets `stream` write one more piece at the end of `bytes`.
void add_room(z_stream& stream, std::string& bytes) {
  bytes.resize(bytes.size() + piece_bytes);
  stream.next_out = reinterpret_cast<Bytef*>(&bytes[bytes.size() - piece_bytes]);
  stream.avail_out = piece_bytes;
}

}  // namespace

Deflater::Deflater() : stream_(new_stream<deflateEnd>()) {
  // Noisy digits repeat only by chance, and Z_FILTERED passes over such short matches.
  if (deflateInit2(stream_.get(), Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window_bits,
                   MAX_MEM_LEVEL, Z_FILTERED) != Z_OK) {
    throw std::bad_alloc();
  }
}

std::string Deflater::add(std::string_view bytes) { return run(bytes, Z_NO_FLUSH); }

std::string Deflater::finish(std::string_view bytes) { return run(bytes, Z_FINISH); }

std::string Deflater::run(std::string_view bytes, int flush) {
  set_input(*stream_, bytes);
  std::string packed;
  for (bool more = true; more; more = stream_->avail_out == 0) {
    add_room(*stream_, packed);
    if (deflate(stream_.get(), flush) == Z_STREAM_ERROR) {
      throw Error("zlib could not compress {} bytes", bytes.size());
    }
  }
  packed.resize(packed.size() - stream_->avail_out);
  return packed;
}

FileText::FileText(OpenFile file) : file_(std::move(file)) {
  if (is_gzip(file_.read_at(0, 2))) {
    stream_ = new_stream<inflateEnd>();
    if (inflateInit2(stream_.get(), gzip_window_bits) != Z_OK) {
      throw std::bad_alloc();
    }
  }
}

std::string FileText::next() {
  if (!stream_) {
    return read();
  }
  std::string plain;
  while (plain.empty() && !ended_) {
    if (stream_->avail_in == 0) {
      packed_ = read();
      set_input(*stream_, packed_);
    }
    add_room(*stream_, plain);
    const int code = inflate(stream_.get(), Z_NO_FLUSH);
    if (code == Z_BUF_ERROR) {
      throw Error("it is truncated");
    }
    if (code != Z_OK && code != Z_STREAM_END) {
      throw Error("it is damaged ({})", stream_->msg != nullptr ? stream_->msg : zError(code));
    }
    ended_ = code == Z_STREAM_END;
    plain.resize(plain.size() - stream_->avail_out);
  }
  return plain;
}

std::string FileText::read() {
  std::string bytes = file_.read_at(offset_, piece_bytes);
  offset_ += bytes.size();
  return bytes;
}

std::string gunzip(const OpenFile& file, std::size_t max_bytes) {
  std::string plain;
  FileText text{file};
  for (std::string piece = text.next(); !piece.empty(); piece = text.next()) {
    plain += piece;
    if (plain.size() > max_bytes) {
      throw Error("it inflates past the limit of {} MiB", max_bytes >> 20);
    }
  }
  return plain;
}

}  // namespace gridtune
