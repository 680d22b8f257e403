#include "daemon/exchange/json_stream.hpp"

#include <istream>
#include <streambuf>

#include "daemon/exchange/gzip.hpp"

namespace gridtune {
namespace {

/// Parsed, JSON takes many times its size. A cubin in hex, the largest value, has at most 32 MiB.
constexpr std::size_t max_value_bytes = 64 << 20;
constexpr std::size_t max_depth = 32;

/// A stream over a file's text. The JSON library reads it directly, so exceptions pass through.
class FileBuffer final : public std::streambuf {
 public:
  explicit FileBuffer(const OpenFile& file) : text_(file) {}

  void begin_value() { value_bytes_ = 0; }

 private:
  int_type underflow() override {
    if (value_bytes_ > max_value_bytes) {
      throw Error("one value in it is larger than the limit of {} MiB", max_value_bytes >> 20);
    }
    piece_ = text_.next();
    value_bytes_ += piece_.size();
    setg(piece_.data(), piece_.data(), piece_.data() + piece_.size());
    return piece_.empty() ? traits_type::eof() : traits_type::to_int_type(piece_.front());
  }

  FileText text_;
  std::string piece_;
  std::size_t value_bytes_ = 0;
};

/// The JSON library's SAX interface. Each call returns whether to read on.
class Events {
 public:
  Events(FileBuffer& buffer, const JsonVisitor& visitor) : buffer_(buffer), visitor_(visitor) {}

  bool null() { return scalar(nullptr); }
  bool boolean(bool value) { return scalar(value); }
  bool number_integer(std::int64_t value) { return scalar(value); }
  bool number_unsigned(std::uint64_t value) { return scalar(value); }
  bool number_float(double value, const std::string& /*text*/) { return scalar(value); }
  bool string(const std::string& value) { return scalar(value); }
  static bool binary(const Json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return start(Json::value_t::object); }
  bool start_array(std::size_t /*size*/) { return start(Json::value_t::array); }
  bool end_object() { return end(); }
  bool end_array() { return end(); }

  bool key(const std::string& name) {
    if (!building_.empty()) {
      member_ = &(*building_.back())[name];
    } else if (skipping_ == 0) {
      path_.back() = name;
    }
    return true;
  }

  static bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                          const Json::exception& error) {
    // The library's message quotes its last token, which may be most of the file.
    const std::string complaint = json_complaint(error);
    throw JsonSyntaxError("it is truncated or damaged: {}",
                          complaint.substr(0, complaint.find("; last read")));
  }

 private:
  Json& add(Json value) {
    Json& parent = *building_.back();
    return parent.is_array() ? parent.emplace_back(std::move(value))
                             : (*member_ = std::move(value));
  }

  template <class Value>
  bool scalar(const Value& value) {
    if (!building_.empty()) {
      add(value);
      return true;
    }
    buffer_.begin_value();
    if (skipping_ != 0) {
      return true;
    }
    Json json(value);
    const JsonStep step = visitor_.begin(path_, json.type());
    if (step == JsonStep::take) {
      visitor_.take(path_, std::move(json));
    }
    return step != JsonStep::stop;
  }

  bool start(Json::value_t type) {
    if (path_.size() + building_.size() + skipping_ >= max_depth) {
      throw Error("its JSON is nested deeper than the limit of {} levels", max_depth);
    }
    if (!building_.empty()) {
      building_.push_back(&add(type));
      return true;
    }
    buffer_.begin_value();
    const JsonStep step = skipping_ != 0 ? JsonStep::skip : visitor_.begin(path_, type);
    if (step == JsonStep::enter) {
      path_.emplace_back();
    } else if (step == JsonStep::take) {
      taken_ = type;
      building_.push_back(&taken_);
    } else {
      ++skipping_;
    }
    return step != JsonStep::stop;
  }

  bool end() {
    if (!building_.empty()) {
      building_.pop_back();
      if (building_.empty()) {
        visitor_.take(path_, std::move(taken_));
      }
    } else if (skipping_ != 0) {
      --skipping_;
    } else {
      path_.pop_back();
      if (visitor_.leave) {
        visitor_.leave(path_);
      }
    }
    return true;
  }

  FileBuffer& buffer_;
  const JsonVisitor& visitor_;
  JsonPath path_;
  std::size_t skipping_ = 0;  // the depth within a value that is skipped
  Json taken_;
  std::vector<Json*> building_;  // the open lists and objects within `taken_`
  Json* member_ = nullptr;       // where the value of the last key goes
};

}  // namespace

void stream_json(const OpenFile& file, const JsonVisitor& visitor) {
  FileBuffer buffer{file};
  std::istream input{&buffer};
  Events events{buffer, visitor};
  Json::sax_parse(input, &events);
}

}  // namespace gridtune
