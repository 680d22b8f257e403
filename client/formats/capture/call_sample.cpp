#include "client/formats/capture/call_sample.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "client/formats/capture/words.hpp"

namespace gridtune {
namespace {

constexpr std::size_t pointer_bytes = sizeof(std::uint64_t);

std::size_t padded(std::size_t bytes) {
  return (bytes + pointer_bytes - 1) / pointer_bytes * pointer_bytes;
}

/// A hidden pointer becomes this plus the index of a word. No memory has such an address.
constexpr std::uint64_t hidden_pointer = 0xfff7'9d1d'7a5e'0000;

bool is_hidden(std::uint64_t word) { return word - hidden_pointer <= UINT16_MAX; }

enum class SamplePriority : std::uint8_t { low, rare_value, extreme_value };

std::vector<SamplePriority> priorities_of(const std::vector<std::string>& calls) {
  std::vector<SamplePriority> priorities(calls.size());
  std::vector<std::int32_t> values(calls.size());
  for (std::size_t at = 0; at < calls.front().size() / sizeof(std::int32_t); ++at) {
    std::ranges::transform(calls, values.begin(), [at](const std::string& call) {
      return word_at<std::int32_t>(call, at);
    });
    const auto [least, greatest] = std::ranges::minmax(values);
    if (least == greatest) {
      continue;
    }
    const auto is_alone = [&values](std::int32_t value) {
      return std::ranges::count(values, value) == 1;
    };
    const bool always_changes = std::ranges::all_of(values, is_alone);
    for (std::size_t i = 0; i < calls.size(); ++i) {
      if (is_alone(values[i]) && (values[i] == least || values[i] == greatest)) {
        priorities[i] = SamplePriority::extreme_value;
      } else if (is_alone(values[i]) && !always_changes) {
        priorities[i] = std::max(priorities[i], SamplePriority::rare_value);
      }
    }
  }
  return priorities;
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

void PointerHider::hide(std::string& call, const std::function<bool(std::uint64_t)>& is_pointer) {
  last_.resize(call.size() / pointer_bytes);
  std::unordered_map<std::uint64_t, std::size_t> first_words;
  for (std::size_t i = 0; i < last_.size(); ++i) {
    const auto word = word_at<std::uint64_t>(call, i);
    const bool hides = word != 0 && (is_hidden(last_[i]) || (word != last_[i] && is_pointer(word)));
    last_[i] = hides ? hidden_pointer + first_words.try_emplace(word, i).first->second : word;
    std::memcpy(&call[i * pointer_bytes], &last_[i], pointer_bytes);
  }
}

std::optional<std::vector<std::string>> with_scalars_of(std::string_view call,
                                                        std::vector<std::string> captured) {
  const std::string own = packed_call(captured);
  if (call.size() != own.size()) {
    return std::nullopt;
  }
  std::string merged{call};
  for (std::size_t i = 0; i < call.size() / pointer_bytes; ++i) {
    const std::uint64_t number = word_at<std::uint64_t>(call, i) - hidden_pointer;
    // Where the capture has null, the call used memory that was not captured: let it fault.
    if (number < own.size() / pointer_bytes && word_at<std::uint64_t>(own, number) != 0) {
      merged.replace(i * pointer_bytes, pointer_bytes, own, number * pointer_bytes, pointer_bytes);
    }
  }
  for (std::size_t at = 0; std::string & argument : captured) {
    argument = merged.substr(at, argument.size());
    at += padded(argument.size());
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
  // Among equal calls the newest is evicted, so a counter keeps overwriting the same slot.
  const std::vector<SamplePriority> priorities = priorities_of(calls_);
  const auto place =
      capacity - static_cast<std::size_t>(std::min_element(priorities.rbegin(), priorities.rend()) -
                                          priorities.rbegin());
  std::swap(calls_[place], calls_.back());
  calls_.pop_back();
  return place < capacity ? std::optional{place} : std::nullopt;
}

}  // namespace gridtune
