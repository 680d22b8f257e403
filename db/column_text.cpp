#include "column_text.hpp"

#include "control_messages.hpp"
#include "json_fields.hpp"

namespace gridtune {

template <class T>
std::string to_column(const T& value) {
  const Json json = value;
  return std::is_enum_v<T> ? json.get<std::string>() : dump(json);
}

template <class T>
T from_column(const std::string& text) {
  try {
    return (std::is_enum_v<T> ? Json(text) : Json::parse(text)).template get<T>();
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
GRIDTUNE_COLUMN_TYPE(Decision);
GRIDTUNE_COLUMN_TYPE(Failure);
GRIDTUNE_COLUMN_TYPE(JobState);
GRIDTUNE_COLUMN_TYPE(KernelSpec);
GRIDTUNE_COLUMN_TYPE(Outcome);
GRIDTUNE_COLUMN_TYPE(Parameters);
GRIDTUNE_COLUMN_TYPE(ReplayRequest);
GRIDTUNE_COLUMN_TYPE(Result);
GRIDTUNE_COLUMN_TYPE(Strategy);
GRIDTUNE_COLUMN_TYPE(Target);
GRIDTUNE_COLUMN_TYPE(Timer);
GRIDTUNE_COLUMN_TYPE(TuneRequest);
GRIDTUNE_COLUMN_TYPE(std::vector<double>);

}  // namespace gridtune
