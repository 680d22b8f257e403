#include "db/column_text.hpp"

#include <charconv>
#include <iterator>
#include <map>

#include "client/protocol/daemon_messages.hpp"
#include "client/protocol/json_fields.hpp"

namespace gridtune {
namespace {

// A large export or import converts millions of measurements. Their samples, words and empty
// parameters therefore take short cuts past the JSON library.
using Samples = std::vector<double>;

std::string samples_text(const Samples& samples) {
  std::string text = "[";
  for (const double sample : samples) {
    fmt::format_to(std::back_inserter(text), "{}{}", text.size() == 1 ? "" : ",", sample);
  }
  return text + ']';
}

/// None unless it is a list of numbers without spaces.
std::optional<Samples> plain_samples(const std::string& text) {
  if (!text.starts_with('[') || !text.ends_with(']')) {
    return std::nullopt;
  }
  Samples samples;
  const char* const last = &text.back();
  for (const char* next = text.data() + 1; next < last;) {
    const auto [end, error] = std::from_chars(next, last, samples.emplace_back());
    if (error != std::errc{} || (end != last && *end != ',')) {
      return std::nullopt;
    }
    next = end + 1;
  }
  return samples;
}

template <class Enum>
Enum from_word(const std::string& word) {
  thread_local std::map<std::string, Enum> known;
  const auto found = known.find(word);
  return found != known.end() ? found->second
                              : known.emplace(word, Json(word).get<Enum>()).first->second;
}

}  // namespace

template <class T>
std::string to_column(const T& value) {
  if constexpr (std::is_same_v<T, Samples>) {
    return samples_text(value);
  } else if constexpr (std::is_same_v<T, Parameters>) {
    return value.empty() ? "{}" : dump(Json(value));
  } else {
    const Json json = value;
    return std::is_enum_v<T> ? json.get<std::string>() : dump(json);
  }
}

template <class T>
T from_column(const std::string& text) {
  try {
    if constexpr (std::is_enum_v<T>) {
      return from_word<T>(text);
    } else {
      if constexpr (std::is_same_v<T, Samples>) {
        if (std::optional<Samples> samples = plain_samples(text)) {
          return std::move(*samples);
        }
      } else if constexpr (std::is_same_v<T, Parameters>) {
        if (text == "{}") {
          return {};
        }
      }
      return Json::parse(text).template get<T>();
    }
  } catch (const std::exception& error) {
    throw Error("the database holds a value that cannot be read: {}", json_complaint(error));
  }
}

#define GRIDTUNE_COLUMN_TYPE(Type)             \
  template std::string to_column(const Type&); \
  template Type from_column(const std::string&)

GRIDTUNE_COLUMN_TYPE(CacheMode);
GRIDTUNE_COLUMN_TYPE(Cause);
GRIDTUNE_COLUMN_TYPE(CheckRequest);
GRIDTUNE_COLUMN_TYPE(AdviseRequest);
GRIDTUNE_COLUMN_TYPE(CallRequest);
GRIDTUNE_COLUMN_TYPE(Contract);
GRIDTUNE_COLUMN_TYPE(Decision);
GRIDTUNE_COLUMN_TYPE(Failure);
GRIDTUNE_COLUMN_TYPE(FunctionInfo);
GRIDTUNE_COLUMN_TYPE(JobState);
GRIDTUNE_COLUMN_TYPE(KernelSpec);
GRIDTUNE_COLUMN_TYPE(Outcome);
GRIDTUNE_COLUMN_TYPE(Parameters);
GRIDTUNE_COLUMN_TYPE(Policy);
GRIDTUNE_COLUMN_TYPE(ReplayRequest);
GRIDTUNE_COLUMN_TYPE(Result);
GRIDTUNE_COLUMN_TYPE(Strategy);
GRIDTUNE_COLUMN_TYPE(Target);
GRIDTUNE_COLUMN_TYPE(Timer);
GRIDTUNE_COLUMN_TYPE(TuneRequest);
GRIDTUNE_COLUMN_TYPE(Variant);
GRIDTUNE_COLUMN_TYPE(std::vector<double>);

}  // namespace gridtune
