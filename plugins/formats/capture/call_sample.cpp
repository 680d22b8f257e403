#include "call_sample.hpp"

#include <algorithm>
#include <cstring>

namespace gridtune {
namespace {

constexpr std::size_t pointer_bytes = sizeof some_pointer;

std::size_t padded(std::size_t bytes) {
  return (bytes + pointer_bytes - 1) / pointer_bytes * pointer_bytes;
}

template <class Word>
Word word_at(std::string_view bytes, std::size_t offset) {
  Word word{};
  std::memcpy(&word, &bytes[offset], sizeof word);
  return word;
}

/// Whether a word of that call is below the same word of all the others, or above it.
bool stands_out(const std::vector<std::string>& calls, std::size_t place) {
  for (std::size_t at = 0; at < calls[place].size(); at += sizeof(std::int32_t)) {
    const auto own = word_at<std::int32_t>(calls[place], at);
    bool is_least = true;
    bool is_greatest = true;
    for (std::size_t other = 0; other < calls.size() && (is_least || is_greatest); ++other) {
      const auto theirs = word_at<std::int32_t>(calls[other], at);
      is_least = is_least && (other == place || own < theirs);
      is_greatest = is_greatest && (other == place || own > theirs);
    }
    if (is_least || is_greatest) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::string packed_call(std::span<const std::string> arguments) {
  std::string call;
  for (const std::string& argument : arguments) {
    call += argument;
    call.resize(padded(call.size()));
  }
  return call;
}

std::optional<std::vector<std::string>> with_scalars_of(std::string_view call,
                                                        std::vector<std::string> captured) {
  if (call.size() != packed_call(captured).size()) {
    return std::nullopt;
  }
  for (std::string& argument : captured) {
    for (std::size_t at = 0; at < argument.size(); at += pointer_bytes) {
      const std::size_t bytes = std::min(pointer_bytes, argument.size() - at);
      // Where the capture has null, the call used memory that was not captured: let it fault.
      if (bytes < pointer_bytes || word_at<std::uint64_t>(call, at) != some_pointer ||
          word_at<std::uint64_t>(argument, at) == 0) {
        argument.replace(at, bytes, call.substr(at, bytes));
      }
    }
    call.remove_prefix(padded(argument.size()));
  }
  return captured;
}

std::optional<std::size_t> CallSample::offer(std::string_view call) {
  if ((!calls_.empty() && call.size() != calls_.front().size()) ||
      std::ranges::find(calls_, call) != calls_.end()) {
    return std::nullopt;
  }
  calls_.emplace_back(call);
  if (calls_.size() <= capacity) {
    return calls_.size() - 1;
  }
  // The newest that does not stand out goes, so a counter keeps taking the same place.
  std::size_t place = capacity;
  while (place > 0 && stands_out(calls_, place)) {
    --place;
  }
  std::swap(calls_[place], calls_.back());
  calls_.pop_back();
  return place < capacity ? std::optional{place} : std::nullopt;
}

}  // namespace gridtune
