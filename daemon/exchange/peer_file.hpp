// Another tuner's measurements of one kernel: a Kernel Tuner cache, or T4 results.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/model/model.hpp"
#include "client/model/parameter_space.hpp"
#include "client/system/files/whole_file.hpp"

namespace gridtune {

struct PeerResults {
  std::string kernel;  ///< the file's name, if it does not say
  std::string device;  ///< may be empty
  Size size{0, 0, 0};  ///< zeros if it does not say
  ParameterSpace space;
  std::vector<std::optional<double>> times_ns;  ///< of each configuration; none if it failed
  std::vector<std::string> notes;
};

/// Null if the file is of neither kind. Throws `Error` if it is, but cannot be searched.
std::shared_ptr<const PeerResults> read_peer_results(const OpenFile& file);

/// Searches as if each time had to be measured. `progressed` may throw to end that. Throws `Error`
/// if all that it tried have failed.
Result search_peer_results(const PeerResults& peer, const SweepOptions& options,
                           const std::function<void(double fraction)>& progressed);

}  // namespace gridtune
