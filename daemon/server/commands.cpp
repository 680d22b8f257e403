#include "commands.hpp"

#include <algorithm>
#include <array>

#include "checks.hpp"
#include "json_fields.hpp"
#include "lookups.hpp"
#include "service.hpp"

namespace gridtune {
namespace {

template <class T>
std::string line_of(const char* key, const T& value) {
  Json json;
  json[key] = value;
  return dump(json);
}

struct Call {
  Service& service;
  const Json& json;
  std::shared_ptr<Caller> caller;

  template <class T>
  [[nodiscard]] T arguments() const {
    try {
      return json.get<T>();
    } catch (const std::exception& error) {
      throw UsageError("the request's arguments are wrong: {}", json_complaint(error));
    }
  }

  template <class T>
  void reply(const T& result) const {
    caller->send_reply(line_of("result", result));
  }

  template <class T>
  [[nodiscard]] Reply<T> reply_later() const {
    return [caller = caller](const Answer<T>& answer) {
      try {
        caller->send_reply(line_of("result", answer.get()));
      } catch (const std::exception& error) {
        caller->send_reply(error_line(error));
      }
    };
  }

  [[nodiscard]] JobWatcher watcher() const {
    return {[caller = caller](const Progress& progress) {
              caller->send_progress(line_of("progress", progress));
            },
            [caller = caller](const JobReport& report) {
              caller->send_reply(line_of("result", report));
            }};
  }
};

void cancel_if_abandoned(Service& service, Caller& caller, RowId job) {
  caller.if_abandoned([&service, job] {
    if (service.jobs().is_active(job)) {
      service.jobs().cancel(job);
    }
  });
}

void tune(const Call& call) {
  const auto request = call.arguments<TuneRequest>();
  if (request.detach) {
    call.reply(JobReport{call.service.tune(request, {})});
  } else {
    cancel_if_abandoned(call.service, *call.caller, call.service.tune(request, call.watcher()).id);
  }
}

void replay(const Call& call) {
  call.service.replay(
      call.arguments<ReplayRequest>(), call.watcher(),
      [&service = call.service, caller = call.caller](const Answer<JobInfo>& queued) {
        try {
          cancel_if_abandoned(service, *caller, queued.get().id);
        } catch (const std::exception& error) {
          caller->send_reply(error_line(error));
        }
      });
}

void stop(const Call& call) {
  call.caller->stop_daemon();
  call.reply(Json::object());
}

void schedule_add(const Call& call) {
  const auto schedule = call.arguments<ScheduleInfo>();
  call.reply(call.service.schedules().add(schedule.request, schedule.every_ms));
}

enum class Access : std::uint8_t { anyone, owner };

struct Command {
  std::string_view name;
  Access access;
  void (*run)(const Call&);
};

const auto commands = std::to_array<Command>({
    {"status", Access::anyone, [](const Call& c) { c.reply(c.service.status()); }},
    {"stop", Access::owner, stop},
    {"probe", Access::owner,
     [](const Call& c) { c.service.probe(c.arguments<GpuChoice>().gpu, c.reply_later<Probe>()); }},
    {"plugin_add", Access::owner,
     [](const Call& c) {
       c.service.plugins().add(c.arguments<PathArgument>().path, c.reply_later<PluginInfo>());
     }},
    {"plugin_list", Access::anyone, [](const Call& c) { c.reply(c.service.store().plugins()); }},
    {"plugin_remove", Access::owner,
     [](const Call& c) { c.reply(c.service.plugins().remove(c.arguments<NameArgument>().name)); }},
    {"tune", Access::owner, tune},
    {"replay", Access::owner, replay},
    {"jobs", Access::anyone, [](const Call& c) { c.reply(c.service.jobs().all()); }},
    {"cancel", Access::owner,
     [](const Call& c) { c.reply(c.service.jobs().cancel(c.arguments<IdArgument>().id)); }},
    {"list", Access::anyone, [](const Call& c) { c.reply(list_kernels(c.service.store())); }},
    {"demand", Access::anyone, [](const Call& c) { c.reply(c.service.demand().list()); }},
    {"kernel", Access::anyone,
     [](const Call& c) {
       c.reply(find_kernel(c.service.store(), c.arguments<NameArgument>().name));
     }},
    {"show", Access::anyone,
     [](const Call& c) { c.reply(show_result(c.service.store(), c.arguments<ShowRequest>())); }},
    {"schedule_add", Access::owner, schedule_add},
    {"schedule_list", Access::anyone, [](const Call& c) { c.reply(c.service.schedules().list()); }},
    {"schedule_remove", Access::owner,
     [](const Call& c) { c.reply(c.service.schedules().remove(c.arguments<IdArgument>().id)); }},
    {"export", Access::owner,
     [](const Call& c) {
       c.service.export_recording(c.arguments<ExportRequest>(), c.reply_later<ExportReport>());
     }},
    {"export_table", Access::owner,
     [](const Call& c) {
       c.service.export_table(c.arguments<ExportRequest>(), c.reply_later<ExportReport>());
     }},
});

Json parse_request(std::string_view line) {
  Json request;
  try {
    check_json_nesting(line);
    request = Json::parse(line);
  } catch (const std::exception& error) {
    throw UsageError("the request cannot be read: {}", json_complaint(error));
  }
  if (!request.is_object() || !request["protocol"].is_number() || !request["command"].is_string()) {
    throw UsageError("a request is a JSON object with \"protocol\", \"command\" and \"arguments\"");
  }
  if (request["arguments"].is_null()) {
    request["arguments"] = Json::object();
  }
  return request;
}

void dispatch(Service& service, const Json& request, const std::shared_ptr<Caller>& caller) {
  const auto& name = request["command"].get_ref<const std::string&>();
  // Every version can stop every other, since that is the remedy for a mismatch.
  if (request["protocol"] != protocol_version && name != "stop") {
    throw Error(
        "the running daemon ({}) speaks protocol {}, not {}; run `gridtune stop` and try again",
        GRIDTUNE_VERSION, protocol_version, dump(request["protocol"]));
  }
  const auto* command = std::ranges::find(commands, name, &Command::name);
  if (command == commands.end()) {
    throw UsageError("unknown command \"{}\"", name);
  }
  if (command->access == Access::owner && !caller->trusted()) {
    throw Error("permission denied: only the daemon's owner or root may run \"{}\"", name);
  }
  if (caller->trusted() && name != "status" && name != "stop") {
    service.report_lost_database();
  }
  command->run({service, request["arguments"], caller});
}

}  // namespace

void run_command(Service& service, std::string_view line, const std::shared_ptr<Caller>& caller) {
  try {
    dispatch(service, parse_request(line), caller);
  } catch (const std::exception& error) {
    caller->send_reply(error_line(error));
  }
}

std::string error_line(const std::exception& error) {
  return dump(
      {{"error", error.what()}, {"usage", dynamic_cast<const UsageError*>(&error) != nullptr}});
}

}  // namespace gridtune
