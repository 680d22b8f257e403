// Values as people read them.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "client/model/model.hpp"

namespace gridtune {

/// "1000", "2^20" or "1920x1080", which `parse_size` reads back. Trailing ones are left out.
std::string to_text(const Size& size);
/// "256" or "32x8".
std::string to_text(Dim3 dim);
/// "256 threads, exact" or "32x8 threads, 4 blocks/SM".
std::string to_text(const Policy& policy);
/// "<<<528, 256>>>".
std::string to_text(const Launch& launch);
std::string to_text(const SizeRange& range);
/// As in C++: "32", "0.5", "2.0", "true", or the text itself.
std::string to_text(const ParameterValue& value);
/// "TILE=32 UNROLL=4".
std::string to_text(const Parameters& parameters);
/// What was done, for the kernel's author: "each thread does the work of 4 neighbours; ...".
std::string to_text(const Rewrite& rewrite);
/// A winner's parameters, and its policy unless they decide that.
std::string choice_text(const Result& winner);

/// "1.32 us" or "12.0 ms".
std::string time_text(double nanoseconds);
/// "1h30m", which `parse_duration` reads back.
std::string duration_text(std::chrono::milliseconds duration);
/// Sixteen hex digits, as hashes are stored and compared.
std::string hash_text(std::uint64_t hash);
/// The JSON word: "exact" or "grid-stride".
const char* strategy_word(Strategy strategy);

/// The file's name without .json and .gz endings: the NAME of the device "replay:NAME".
std::string recording_name(const std::string& path);

/// The text itself, if it is not mangled.
std::string demangled(std::string_view symbol);

/// Control characters and bytes that are not UTF-8 become \xNN: one line, safe for a terminal.
std::string printable(std::string_view text);

}  // namespace gridtune
