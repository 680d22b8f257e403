#include "client/formats/manifest/contents.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <future>
#include <random>
#include <thread>

#include "client/model/error.hpp"
#include "client/model/keys/hash.hpp"

namespace gridtune {
namespace {

constexpr std::uint64_t most_elements = std::uint64_t{1} << 40U;
constexpr std::size_t lanes_per_thread = 1 << 16;

/// Replaces a float that was rounded out of [low, high) by its neighbour, if that lies within.
void keep_within(const ElementType& type, double low, double high, char* bytes) {
  const auto is_within = [=](double value) { return value >= low && value < high; };
  const double rounded = load_value(type, bytes).real();
  if (is_within(rounded)) {
    return;
  }
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes, type.scalar_bytes);
  bits = (rounded < low) != std::signbit(rounded) ? bits + 1 : bits - 1;
  if (is_within(load_value(type, reinterpret_cast<const char*>(&bits)).real())) {
    std::memcpy(bytes, &bits, type.scalar_bytes);
  }
}

/// Seeded by the name, so that a buffer and a constant of one name agree.
void fill_at_random(const Argument& buffer, const Contents& contents, Expression::Values values,
                    std::string& bytes) {
  const ElementType& type = buffer.type;
  const double usual_high = type.is_real() ? 1 : 128;
  const auto [low, high] =
      contents.range ? range_of(type, *contents.range, values) : std::pair{0.0, usual_high};
  std::mt19937_64 random{hash_bytes(buffer.name)};
  for (std::size_t at = 0; at < bytes.size(); at += type.scalar_bytes) {
    const double drawn = low + ((high - low) * static_cast<double>(random() >> 11U) * 0x1p-53);
    store_value(type, type.is_real() ? drawn : std::floor(drawn), &bytes[at]);
    if (type.is_real()) {
      keep_within(type, low, high, &bytes[at]);
    }
  }
}

void fill_by_formula(const ElementType& type, const Expression& formula, const Value::List& values,
                     std::size_t first, std::string& bytes) {
  const std::size_t end = bytes.size() / type.scalar_bytes;
  const std::size_t share = std::max(
      lanes_per_thread, ((end - first) / std::max(std::thread::hardware_concurrency(), 1U)) + 1);
  const auto fill_share = [&](std::size_t start) {
    Value::List own = values;
    for (std::size_t i = start; i < std::min(start + share, end); ++i) {
      own.back() = static_cast<std::int64_t>(i);
      store_element(type, formula, own, &bytes[i * type.scalar_bytes]);
    }
  };
  std::vector<std::future<void>> shares;
  for (std::size_t start = first; start < end; start += share) {
    shares.push_back(std::async(std::launch::async, fill_share, start));
  }
  for (std::future<void>& each : shares) {
    each.get();
  }
}

}  // namespace

void store_element(const ElementType& type, const Expression& formula, Expression::Values values,
                   char* bytes) {
  const Value value = formula.evaluate(values);
  try {
    store_value(type, value, bytes);
  } catch (const Error& error) {
    throw formula.uses(values.size() - 1)
        ? Error("{}: at i = {}, {}", formula.place(), values.back().whole(), error.what())
        : Error("{}: {}", formula.place(), error.what());
  }
}

std::pair<double, double> range_of(const ElementType& type,
                                   const std::pair<Expression, Expression>& range,
                                   Expression::Values values) {
  const double low = range.first.real(values);
  const double high = range.second.real(values);
  std::array<char, sizeof(double)> unused{};
  store_element(type, range.first, values, unused.data());
  try {
    if (!(low <= high && std::isfinite(high - low))) {
      throw Error("its ends must be finite, and the lower one first");
    }
    // Integers stop short of the high end, which therefore need not be one of them.
    const bool stops_short = !type.is_real() && high >= low + 1;
    store_value(type, stops_short ? std::floor(std::nextafter(high, low)) : high, unused.data());
  } catch (const Error& error) {
    throw Error("{}: in the range from {} to {}, {}", range.second.place(), low, high,
                error.what());
  }
  return {low, high};
}

std::uint64_t length_of(const Package& package, const Argument& buffer, Expression::Values values) {
  const auto held = [&](const Contents& contents) {
    return package.data(buffer, contents).size() / buffer.type.bytes();
  };
  const std::uint64_t length =
      buffer.length ? buffer.length->count(values, 0, most_elements) : held(buffer.fill);
  for (const Contents* contents : {&buffer.fill, buffer.expected ? &*buffer.expected : nullptr}) {
    if (contents != nullptr && !contents->file.empty() && held(*contents) < length) {
      throw Error("{}: {} has {} elements, and the size needs {}", contents->place, contents->file,
                  held(*contents), length);
    }
  }
  return length;
}

std::string_view HostValues::of(const Argument& buffer, const Contents& contents,
                                const Value::List& values) {
  const std::size_t length = length_of(package_, buffer, values) * buffer.type.bytes();
  if (!contents.file.empty()) {
    return package_.data(buffer, contents).substr(0, length);
  }
  Value::List inputs;
  for (std::size_t slot = 0; slot < values.size(); ++slot) {
    if ((contents.formula && contents.formula->uses(slot)) ||
        (contents.range &&
         (contents.range->first.uses(slot) || contents.range->second.uses(slot)))) {
      inputs.push_back(values[slot]);
    }
  }
  Computed& known = computed_[&contents];
  if (known.inputs != inputs || known.bytes.size() < length) {
    std::string bytes = std::exchange(known.bytes, {});
    const std::size_t kept = known.inputs == inputs ? bytes.size() / buffer.type.scalar_bytes : 0;
    bytes.resize(length);
    contents.formula ? fill_by_formula(buffer.type, *contents.formula, values, kept, bytes)
                     : fill_at_random(buffer, contents, values, bytes);
    known = {std::move(inputs), std::move(bytes)};
  }
  return std::string_view{known.bytes}.substr(0, length);
}

}  // namespace gridtune
