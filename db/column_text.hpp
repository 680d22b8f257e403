// Values as the text of a column: JSON for nested detail, and the bare JSON word for an enum.
// column_text.cpp lists the types, and is the store's only use of the JSON library.
#pragma once

#include <string>

namespace gridtune {

template <class T>
std::string to_column(const T& value);

template <class T>
T from_column(const std::string& text);

}  // namespace gridtune
