// Does one work item, on its GPU's thread, with the runner for that kind of work.
#pragma once

#include "daemon/jobs/job_sink.hpp"

namespace gridtune {

/// Runs the sink's assignment. `worker` is null for a replay.
AssignmentEnd run_assignment(JobSink& sink, Worker* worker, Host& host);

}  // namespace gridtune
