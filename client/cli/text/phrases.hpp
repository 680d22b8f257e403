// Lists, counts and descriptions that more than one command prints.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/model/model.hpp"
#include "client/protocol/daemon_messages.hpp"

namespace gridtune::cli {

/// Joins the items that are not empty.
std::string joined(const std::vector<std::string>& items, std::string_view separator = ", ");

/// "a, b, c and 4 more", where there are more than `limit`.
std::string some_of(std::vector<std::string> items, std::size_t limit);

/// "1 size" or "3 sizes".
std::string counted(std::uint64_t count, std::string_view noun);

/// "3 stale", or nothing for a count of 0.
std::string unless_none(std::uint64_t count, std::string_view words);

/// "12.5%", of a share from 0 to 1.
std::string percent_text(double share);

/// A kernel's name, cut to fit a column: a template's may have thousands of characters.
std::string table_name(const std::string& kernel);

/// A line "note: ..." for each note.
std::string notes_text(const std::vector<std::string>& notes, std::string_view indent = "");

/// "1-D, grid-stride, powers of two".
std::string contract_words(const Contract& contract);

/// The model's name, and for a recording "replayed" with the card that it was recorded on.
std::string device_words(const std::string& model, const std::string& recorded_on);

/// "crashed", or "gave a wrong result".
const char* outcome_words(Outcome outcome);

/// A candidate's parameters, or its launch if it has none.
std::string candidate_words(const Measurement& measured);

/// For a command that gives a user's daemon lasting work: how to have it survive a reboot.
std::string keep_running_text();

/// Items under their keys, without repeats; both stay in the order in which they first came.
template <class Key>
class Groups {
 public:
  void add(const Key& key, const std::string& item) {
    auto group = std::ranges::find(groups_, key, &Group::first);
    if (group == groups_.end()) {
      groups_.push_back({key, {item}});
    } else if (std::ranges::find(group->second, item) == group->second.end()) {
      group->second.push_back(item);
    }
  }

  [[nodiscard]] auto begin() const { return groups_.begin(); }
  [[nodiscard]] auto end() const { return groups_.end(); }

 private:
  using Group = std::pair<Key, std::vector<std::string>>;
  std::vector<Group> groups_;
};

/// "[#####     ]  50% dot at 2^22". It is narrower than `columns`, so that it never wraps.
std::string progress_line(const Progress& progress, std::size_t columns);

}  // namespace gridtune::cli
