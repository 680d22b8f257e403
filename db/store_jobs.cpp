// Jobs, and the schedules that start them.
#include <array>

#include "db/column_text.hpp"
#include "db/store.hpp"

namespace gridtune {
namespace {

/// In the order of `JobRequest`.
constexpr std::array commands{"tune", "replay", "check", "advise", "tune_call"};

JobRequest request_from(const std::string& command, const std::string& text) {
  if (command == "replay") {
    return from_column<ReplayRequest>(text);
  }
  if (command == "check") {
    return from_column<CheckRequest>(text);
  }
  if (command == "advise") {
    return from_column<AdviseRequest>(text);
  }
  if (command == "tune_call") {
    return from_column<CallRequest>(text);
  }
  return from_column<TuneRequest>(text);
}

std::string select_jobs(std::string_view which) {
  return fmt::format(
      "SELECT id, state, title, schedule, created, fraction, seconds, error, command, request, "
      "resumes FROM jobs {}",
      which);
}

JobInfo job_at(const sqlite::Statement& row) {
  return {.id = row.integer(0),
          .state = from_column<JobState>(row.text(1)),
          .title = row.text(2),
          .schedule = row.optional_integer(3),
          .created = row.integer(4),
          .fraction = row.real(5),
          .seconds = row.real(6),
          .error = row.text(7)};
}

}  // namespace

RowId Store::add_job(const JobInfo& job, const JobRequest& request) {
  sqlite::Transaction transaction{db_};
  const RowId id = db_.run(
      "INSERT INTO jobs (command, request, title, state, schedule, created, error) "
      "VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id",
      commands.at(request.index()),
      std::visit([](const auto& each) { return to_column(each); }, request), job.title,
      to_column(job.state), job.schedule, job.created, job.error);
  db_.run("UPDATE schedules SET last_job = ? WHERE id = ?", id, job.schedule);
  db_.run(
      "DELETE FROM jobs WHERE id <= ? AND state NOT IN ('queued', 'running') "
      "AND NOT EXISTS (SELECT 1 FROM schedules WHERE last_job = jobs.id)",
      id - kept_jobs);
  transaction.commit();
  return id;
}

void Store::update_job(const JobInfo& job) {
  db_.run("UPDATE jobs SET state = ?, fraction = ?, seconds = ?, error = ? WHERE id = ?",
          to_column(job.state), job.fraction, job.seconds, job.error, job.id);
}

void Store::count_resume(RowId job) {
  db_.run("UPDATE jobs SET resumes = resumes + 1 WHERE id = ?", job);
}

std::optional<JobInfo> Store::job(RowId id) const {
  auto row = db_.query(select_jobs("WHERE id = ?"), id);
  return row.next() ? std::optional{job_at(row)} : std::nullopt;
}

std::vector<JobInfo> Store::jobs() const {
  return db_.query(select_jobs("ORDER BY id DESC")).all(job_at);
}

std::vector<UnfinishedJob> Store::unfinished_jobs() const {
  auto rows = db_.query(select_jobs("WHERE state IN ('queued', 'running') ORDER BY id"));
  return rows.all([](const sqlite::Statement& row) -> UnfinishedJob {
    return {job_at(row), request_from(row.text(8), row.text(9)), row.integer(10)};
  });
}

RowId Store::add_schedule(const ScheduleInfo& schedule, std::int64_t next_run_ms) {
  return db_.run(
      "INSERT INTO schedules (request, every_ms, cron, next_run_ms) VALUES (?, ?, ?, ?) RETURNING "
      "id",
      to_column(schedule.request), schedule.every_ms, schedule.cron, next_run_ms);
}

void Store::set_next_run(RowId schedule, std::int64_t next_run_ms) {
  db_.run("UPDATE schedules SET next_run_ms = ? WHERE id = ?", next_run_ms, schedule);
}

void Store::remove_schedule(RowId id) { db_.run("DELETE FROM schedules WHERE id = ?", id); }

std::uint64_t Store::schedule_count() const {
  return static_cast<std::uint64_t>(db_.run("SELECT count(*) FROM schedules"));
}

std::vector<StoredSchedule> Store::schedules() const {
  auto rows = db_.query(
      "SELECT id, request, every_ms, next_run_ms, last_job, cron FROM schedules ORDER BY id");
  return rows.all([this](const sqlite::Statement& row) -> StoredSchedule {
    const std::int64_t next_run_ms = row.integer(3);
    return {{.id = row.integer(0),
             .request = from_column<TuneRequest>(row.text(1)),
             .every_ms = row.integer(2),
             .cron = row.text(5),
             .next_run = next_run_ms / 1000,
             .last_job = row.is_null(4) ? std::nullopt : job(row.integer(4))},
            next_run_ms};
  });
}

}  // namespace gridtune
