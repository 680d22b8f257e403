#include "daemon/exchange/recording_file.hpp"

#include <array>
#include <set>

#include "client/model/text.hpp"
#include "daemon/exchange/export_document.hpp"
#include "daemon/tuning/launches/sweep.hpp"

namespace gridtune {
namespace {

using SizeSet = std::set<std::array<std::uint64_t, 3>>;

RecordedSize read_size(const Json& item, const RecordedKernel& kernel, SizeSet& seen) {
  RecordedSize recorded{read_required<Size>(item, "size")};
  const Size& size = recorded.size;
  std::size_t row_number = 0;
  try {
    if (const std::string problem = size_problem(kernel.spec, size); !problem.empty()) {
      throw Error("{}", problem);
    }
    if (!seen.insert({size.x, size.y, size.z}).second) {
      throw Error("the size is there twice");
    }
    const Json::array_t& rows = read_list(item, "rows");
    recorded.measurements.reserve(rows.size());
    for (const Json& row : rows) {
      ++row_number;
      recorded.measurements.push_back(read_row(row, kernel.spec, kernel.target, size));
    }
  } catch (const std::exception& error) {
    throw Error("size {}{}: {}", to_text(size),
                row_number == 0 ? "" : fmt::format(", row {}", row_number), json_complaint(error));
  }
  return recorded;
}

}  // namespace

void begin_recorded_kernel(DocumentWriter& document, const RecordedKernel& kernel) {
  Json head = write_head(kernel.spec, kernel.target);
  head["cache"] = kernel.cache;
  document.begin_group("kernels", head, "sizes");
}

void add_recorded_size(DocumentWriter& document, const RecordedSize& recorded) {
  document.add_item({{"size", recorded.size}}, recorded.measurements);
}

Recording read_recording(const OpenFile& file) {
  Recording recording;
  std::set<std::string> names;
  SizeSet sizes;
  std::uint64_t measurements = 0;
  const auto begin = [&](const Json& head) {
    RecordedKernel& kernel = recording.kernels.emplace_back();
    read_head(head, kernel.spec, kernel.target);
    kernel.cache = read_required<CacheMode>(head, "cache");
    if (!names.insert(kernel.spec.name).second) {
      throw Error("it is there twice");
    }
    sizes.clear();
  };
  const auto add_size = [&](const Json& item) {
    RecordedKernel& kernel = recording.kernels.back();
    kernel.sizes.push_back(read_size(item, kernel, sizes));
    measurements += kernel.sizes.back().measurements.size();
  };
  const auto check_limit = [&measurements] {
    if (measurements > max_replayed_measurements) {
      throw Error("it has more than the limit of {} measurements; export fewer kernels",
                  max_replayed_measurements);
    }
  };
  read_document(file, "replay",
                {.list = "kernels",
                 .head = {"spec", "target", "cache"},
                 .items = "sizes",
                 .other_list = "winners",
                 .only_other_list = "it holds winners, for `gridtune import`, but no recording; "
                                    "export again after `gridtune tune --exhaustive`",
                 .begin = begin,
                 .item = add_size,
                 .item_done = check_limit});
  return recording;
}

}  // namespace gridtune
