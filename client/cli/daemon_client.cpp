#include "daemon_client.hpp"

#include "daemon_start.hpp"
#include "json_fields.hpp"

namespace gridtune::cli::ask {
namespace {

/// For all but jobs. Far above any real answer, even one that waits for a worker's deadline.
constexpr std::chrono::seconds answer_limit{120};

/// The daemon was on its way out, as an idle one may be at any moment.
class Unheard : public Error {
 public:
  Unheard() : Error("the daemon ended before it read the request; try again") {}
};

template <class Reply>
Reply exchange(Connection& connection, const char* command, const Json& arguments,
               const OnProgress& on_progress = {}) {
  if (!on_progress) {
    connection.limit_waiting(answer_limit);
  }
  connection.send(
      dump({{"protocol", protocol_version}, {"command", command}, {"arguments", arguments}}) +
      '\n');
  try {
    while (const auto line = connection.receive()) {
      const Json message = Json::parse(*line);
      if (message.contains("error")) {
        const std::string text = message.at("error");
        if (message.value("usage", false)) {
          throw UsageError("{}", text);
        }
        throw Error("{}", text);
      }
      if (!message.contains("progress")) {
        return message.at("result").get<Reply>();
      }
      if (on_progress) {
        on_progress(message.at("progress").get<Progress>());
      }
    }
  } catch (const Json::exception& error) {
    throw Error("cannot read the daemon's answer ({}); `gridtune stop` ends one of another version",
                error.what());
  }
  if (connection.left_unread()) {
    throw Unheard{};
  }
  throw Error("the daemon ended before it answered; see {}", user_locations().log());
}

template <class Reply>
Reply call(const char* command, const Json& arguments = Json::object(),
           const OnProgress& on_progress = {}) {
  const auto attempt = [&] {
    Connection connection = connect_or_start(user_locations());
    return exchange<Reply>(connection, command, arguments, on_progress);
  };
  try {
    return attempt();
  } catch (const Unheard&) {
    return attempt();
  }
}

}  // namespace

std::optional<Status> status_if_running() {
  auto connection = Connection::open(user_locations().socket);
  if (!connection) {
    return std::nullopt;
  }
  return exchange<Status>(*connection, "status", Json::object());
}

bool stop() {
  auto connection = Connection::open(user_locations().socket);
  if (!connection) {
    return false;
  }
  exchange<Json>(*connection, "stop", Json::object());
  while (connection->receive()) {
  }
  return true;
}

Status status() { return call<Status>("status"); }

Probe probe(const GpuChoice& gpu) { return call<Probe>("probe", gpu); }

PluginInfo plugin_add(const std::string& path) {
  return call<PluginInfo>("plugin_add", PathArgument{path});
}

std::vector<PluginInfo> plugin_list() { return call<std::vector<PluginInfo>>("plugin_list"); }

PluginInfo plugin_remove(const std::string& name) {
  return call<PluginInfo>("plugin_remove", NameArgument{name});
}

JobReport tune(const TuneRequest& request, const OnProgress& on_progress) {
  return call<JobReport>("tune", request, on_progress);
}

JobReport replay(const ReplayRequest& request, const OnProgress& on_progress) {
  return call<JobReport>("replay", request, on_progress);
}

std::vector<JobInfo> jobs() { return call<std::vector<JobInfo>>("jobs"); }

JobInfo cancel(std::int64_t id) { return call<JobInfo>("cancel", IdArgument{id}); }

std::vector<KernelInfo> list() { return call<std::vector<KernelInfo>>("list"); }

std::vector<Demand> demand() { return call<std::vector<Demand>>("demand"); }

KernelInfo kernel(const std::string& name) {
  return call<KernelInfo>("kernel", NameArgument{name});
}

Shown show(const ShowRequest& request) { return call<Shown>("show", request); }

ScheduleInfo schedule_add(const ScheduleInfo& schedule) {
  return call<ScheduleInfo>("schedule_add", schedule);
}

std::vector<ScheduleInfo> schedule_list() {
  return call<std::vector<ScheduleInfo>>("schedule_list");
}

ScheduleInfo schedule_remove(std::int64_t id) {
  return call<ScheduleInfo>("schedule_remove", IdArgument{id});
}

ExportReport export_recording(const ExportRequest& request) {
  return call<ExportReport>("export", request);
}

ExportReport export_table(const ExportRequest& request) {
  return call<ExportReport>("export_table", request);
}

}  // namespace gridtune::cli::ask
