#include "client/formats/capture/survey_log.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

#include "client/model/add_once.hpp"
#include "client/model/kernel_name.hpp"
#include "client/model/text.hpp"
#include "client/protocol/json_fields.hpp"
#include "client/protocol/model_json.hpp"

namespace gridtune {

GRIDTUNE_JSON_STRUCT(RecordSettings, captures, kernels, limit, disk_limit, proves, rewrites, serves,
                     store, gpu);
GRIDTUNE_JSON_STRUCT(RowFacts, obstacle, reason, name, size, asked, speed_up, is_rewritten, gpu);

namespace {

namespace fs = std::filesystem;

constexpr std::string_view lines_ending = ".rows";
constexpr std::string_view counts_ending = ".counts";
constexpr std::string_view calls_ending = ".calls";
constexpr std::string_view problem_ending = ".problem";

/// The least samples for a row's estimate. Fewer may be the edge of one run of traced launches, all
/// from the start of their row.
constexpr std::uint64_t least_sample = 32;
/// A spot check stands for many launches, so one far above the last is believed only by the next.
constexpr std::uint64_t most_growth = 16;

/// Far above the 32 KB that a kernel's parameters may have.
constexpr std::uint64_t longest_call = 1 << 20;

/// The header before each call's bytes.
struct CallHeader {
  std::uint64_t row = 0;
  std::uint64_t bytes = 0;
};

OpenFile created(const std::string& path, int descriptor) {
  if (descriptor < 0) {
    throw Error("cannot write {}: {}", path, std::strerror(errno));
  }
  return {path, FileDescriptor{descriptor}};
}

/// Process ids repeat, in namespaces and in long runs.
OpenFile create_lines(std::string& stem) {
  std::string path = fmt::format("{}XXXXXX{}", stem, lines_ending);
  const int descriptor = ::mkostemps(path.data(), lines_ending.size(), O_APPEND | O_CLOEXEC);
  stem = path.substr(0, path.size() - lines_ending.size());
  return created(path, descriptor);
}

OpenFile create(const std::string& stem, std::string_view ending) {
  const std::string path = stem + std::string{ending};
  return created(path,
                 ::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

std::string capture_of(const std::string& stem, std::size_t row) {
  return fmt::format("{}-{}.capture", stem, row);
}

void read_calls(const std::string& stem, std::vector<LoggedRow>& rows) {
  std::ifstream file{stem + std::string{calls_ending}, std::ios::binary};
  for (CallHeader header; file.read(reinterpret_cast<char*>(&header), sizeof header) &&
                          header.row < rows.size() && header.bytes <= longest_call;) {
    if (std::string call(header.bytes, '\0');
        file.read(call.data(), static_cast<std::streamsize>(call.size()))) {
      rows[header.row].calls.push_back(std::move(call));
    }
  }
}

void read_process(const std::string& stem, LoggedSurvey& survey) {
  std::vector<LoggedRow> rows;
  std::ifstream counts{stem + std::string{counts_ending}, std::ios::binary};
  std::ifstream lines{stem + std::string{lines_ending}};
  for (std::string line; std::getline(lines, line);) {
    const Json json = Json::parse(line, nullptr, false);  // A crash may have cut the last one.
    if (json.contains("symbol")) {
      LoggedRow row{read_required<std::string>(json, "symbol"),
                    read_required<Launch>(json, "launch")};
      counts.read(reinterpret_cast<char*>(&row.counts), sizeof row.counts);
      row.capture = fs::exists(capture_of(stem, rows.size())) ? capture_of(stem, rows.size()) : "";
      rows.push_back(std::move(row));
    } else if (json.contains("facts")) {
      rows.at(read_required<std::size_t>(json, "row"))
          .facts.add(read_required<RowFacts>(json, "facts"));
    }
  }
  read_calls(stem, rows);
  if (const std::string path = stem + std::string{problem_ending}; fs::exists(path)) {
    const std::string problem = OpenFile{path}.read(SIZE_MAX);
    add_once(survey.problems, problem.empty()
                                  ? "the survey is incomplete: its files could not be written"
                                  : problem);
  }
  std::ranges::move(rows, std::back_inserter(survey.rows));
}

}  // namespace

bool RecordSettings::names(const std::string& symbol) const {
  return kernels.empty() || std::ranges::any_of(kernels, [&](const std::string& pattern) {
           return match_name(symbol, pattern) != NameMatch::none ||
                  ::fnmatch(pattern.c_str(), symbol.c_str(), 0) == 0 ||
                  ::fnmatch(pattern.c_str(), demangled(symbol).c_str(), 0) == 0;
         });
}

void write_settings(const std::string& folder, const RecordSettings& settings) {
  replace_file(folder + "/settings", dump(settings));
}

RecordSettings read_settings(const std::string& folder) {
  return Json::parse(OpenFile{folder + "/settings"}.read(SIZE_MAX));
}

void RowFacts::add(const RowFacts& other) {
  obstacle = other.obstacle.empty() ? obstacle : other.obstacle;
  reason = other.reason.empty() ? reason : other.reason;
  is_rewritten = is_rewritten || other.is_rewritten;
  gpu = other.gpu.empty() ? gpu : other.gpu;
  if (!other.name.empty()) {
    name = other.name;
    size = other.size;
  }
  if (other.asked) {
    asked = other.asked;
    speed_up = other.speed_up;
  }
}

void SurveyCounts::add_time(std::uint64_t ns, Tracing tracing, std::uint64_t ordinal) {
  timed = {timed.launches + 1, timed.ns + ns};
  if (tracing == Tracing::as_a_sample) {
    sampled = {sampled.launches + 1, sampled.ns + ns};
  } else if (tracing == Tracing::as_a_spot_check) {
    const std::uint64_t last = std::exchange(last_check_ns, ns);
    const std::uint64_t usual = last != 0 ? std::min(ns, most_growth * last) : ns;
    checked = {checked.launches + ordinal, checked.ns + (usual * ordinal)};
  }
}

double SurveyCounts::total_ns() const {
  TimeSum guide = sampled;
  if (guide.launches < least_sample) {
    guide = {guide.launches + checked.launches, guide.ns + checked.ns};
  }
  guide = guide.launches != 0 ? guide : timed;
  if (guide.launches == 0) {
    return 0;
  }
  const std::uint64_t rest = std::max(launches + graph_launches, timed.launches) - timed.launches;
  const double mean = static_cast<double>(guide.ns) / static_cast<double>(guide.launches);
  return static_cast<double>(timed.ns) + (mean * static_cast<double>(rest));
}

SurveyLog::SurveyLog(const std::string& folder)
    : stem_(folder + "/process-"),
      lines_(create_lines(stem_)),
      counts_file_(create(stem_, counts_ending)),
      calls_file_(create(stem_, calls_ending)),
      counts_(static_cast<SurveyCounts*>(::mmap(nullptr, max_rows * sizeof(SurveyCounts),
                                                PROT_READ | PROT_WRITE, MAP_SHARED,
                                                counts_file_.descriptor(), 0))) {
  if (counts_ == MAP_FAILED) {
    throw Error("cannot map {}: {}", counts_file_.path(), std::strerror(errno));
  }
}

void SurveyLog::add_row(std::size_t row, const std::string& symbol, const Launch& launch) const
    try {
  if (row >= max_rows) {
    throw Error("there are too many different launches");
  }
  // Written, and not just mapped: on a full disk this fails, where a store would raise SIGBUS.
  counts_file_.write_at(row * sizeof(SurveyCounts), std::string(sizeof(SurveyCounts), '\0'));
  lines_.write(dump({{"symbol", symbol}, {"launch", launch}}) + '\n');
} catch (const Error& error) {
  throw Error("the survey is incomplete: {}", error.what());
}

void SurveyLog::note(std::size_t row, const RowFacts& facts) const try {
  lines_.write(dump({{"row", row}, {"facts", facts}}) + '\n');
} catch (const Error& error) {
  throw Error("the survey is incomplete: {}", error.what());
}

std::uint64_t SurveyLog::write_call(std::uint64_t offset, std::size_t row,
                                    std::string_view call) const try {
  const CallHeader header{row, call.size()};
  const std::string bytes =
      std::string{reinterpret_cast<const char*>(&header), sizeof header}.append(call);
  calls_file_.write_at(offset, bytes);
  return offset + bytes.size();
} catch (const Error& error) {
  throw Error("not all of its kernels' arguments are known: {}", error.what());
}

void SurveyLog::note_problem(const std::string& problem) const {
  create(stem_, problem_ending).write(problem);
}

std::string SurveyLog::capture_path(std::size_t row) const { return capture_of(stem_, row); }

LoggedSurvey read_survey(const std::string& folder) {
  LoggedSurvey survey;
  std::error_code error;
  const fs::directory_iterator entries{folder, error};
  if (error) {
    survey.problems.push_back(fmt::format("cannot read {}: {}", folder, error.message()));
  }
  for (const fs::directory_entry& entry : entries) {
    if (fs::path path = entry.path(); path.extension() == lines_ending) {
      ++survey.processes;
      read_process(path.replace_extension(), survey);
    }
  }
  return survey;
}

}  // namespace gridtune
