#include "client/cli/text/phrases.hpp"

#include <fmt/core.h>

#include "client/cli/text/text_table.hpp"
#include "client/model/text.hpp"

namespace gridtune::cli {

std::string joined(const std::vector<std::string>& items, std::string_view separator) {
  std::string text;
  for (const std::string& item : items) {
    if (!text.empty() && !item.empty()) {
      text += separator;
    }
    text += item;
  }
  return text;
}

std::string some_of(std::vector<std::string> items, std::size_t limit) {
  if (items.size() <= limit) {
    return joined(items);
  }
  const std::size_t more = items.size() - limit;
  items.resize(limit);
  return fmt::format("{} and {} more", joined(items), more);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string unless_none(std::uint64_t count, std::string_view words) {
  return count == 0 ? "" : fmt::format("{} {}", count, words);
}

std::string notes_text(const std::vector<std::string>& notes, std::string_view indent) {
  std::string text;
  for (const std::string& note : notes) {
    text += line(fmt::format("{}note: {}", indent, note));
  }
  return text;
}

std::string contract_words(const Contract& contract) {
  std::vector<std::string> words{fmt::format("{}-D", contract.dimensions),
                                 may_cap_grid(contract) ? "grid-stride" : "exact grid only"};
  const auto say = [&words](bool applies, const char* word) {
    if (applies) {
      words.emplace_back(word);
    }
  };
  say(uses_mapping(contract, GRIDTUNE_PER_WARP), "per warp");
  say(uses_mapping(contract, GRIDTUNE_PER_BLOCK_ROW), "per block row");
  say(uses_mapping(contract, GRIDTUNE_PER_BLOCK), "per block");
  say(lists_blocks(contract), "listed blocks");
  say((contract.flags & GRIDTUNE_POWERS_OF_TWO) != 0, "powers of two");
  say((contract.flags & GRIDTUNE_BIT_EXACT) != 0, "bit-identical output");
  return joined(words);
}

std::string device_words(const std::string& model, const std::string& recorded_on) {
  if (!model.starts_with(replay_prefix)) {
    return model;
  }
  return fmt::format("{} (replayed{}{})", model, recorded_on.empty() ? "" : "; recorded on ",
                     recorded_on);
}

const char* outcome_words(Outcome outcome) {
  switch (outcome) {
    case Outcome::rejected:
      return "rejected";
    case Outcome::crashed:
      return "crashed";
    case Outcome::hung:
      return "hung";
    case Outcome::uncompiled:
      return "did not compile";
    case Outcome::wrong:
      return "gave a wrong result";
    default:
      return "gave no usable sample";
  }
}

std::string percent_text(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string table_name(const std::string& kernel) {
  constexpr std::size_t widest = 48;
  const std::string name = printable(kernel);
  return text_width(name) <= widest ? name : std::string{clipped(name, widest - 3)} + "...";
}

std::string candidate_words(const Measurement& measured) {
  return measured.parameters.empty() ? to_text(measured.launch) : to_text(measured.parameters);
}

std::string keep_running_text() {
  return "Your daemon now stays running. To keep it across logouts and reboots, run\n"
         "  systemctl --user enable --now gridtuned && loginctl enable-linger\n";
}

std::string progress_line(const Progress& progress, std::size_t columns) {
  constexpr std::size_t widest_bar = 30;
  const std::size_t bar = std::min(widest_bar, columns / 3);
  const double fraction = std::clamp(progress.fraction, 0.0, 1.0);
  const std::string filled(static_cast<std::size_t>(fraction * static_cast<double>(bar)), '#');
  const std::string whole =
      fmt::format("[{:{}}] {:3}% {}", filled, bar, static_cast<int>(100 * fraction),
                  printable(progress.message));
  return std::string{clipped(whole, std::max<std::size_t>(columns, 1) - 1)};
}

}  // namespace gridtune::cli
