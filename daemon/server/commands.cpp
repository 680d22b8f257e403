#include "daemon/server/commands.hpp"

#include <algorithm>
#include <array>

#include "client/protocol/json_fields.hpp"
#include "daemon/catalog/lookups.hpp"
#include "daemon/catalog/validation.hpp"
#include "daemon/server/service.hpp"

namespace gridtune {
namespace {

/// A list is converted an item at a time, since a JSON value takes ten times the room of its text.
template <class T>
std::string line_of(const char* key, const std::vector<T>& items) {
  std::string line = fmt::format("{{\"{}\":[", key);
  for (const char* comma = ""; const T& item : items) {
    line.append(std::exchange(comma, ",")).append(dump(item));
  }
  return line + "]}";
}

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
  std::vector<FileDescriptor>& descriptors;

  /// The caller opened them, so the daemon reaches no file for it that it could not reach itself.
  [[nodiscard]] std::vector<OpenFile> files(const std::vector<std::string>& paths) const {
    if (descriptors.size() != paths.size()) {
      throw UsageError("the request names {} files, and came with {} descriptors", paths.size(),
                       descriptors.size());
    }
    std::vector<OpenFile> opened;
    for (std::size_t i = 0; i < paths.size(); ++i) {
      check_absolute(paths[i]);
      opened.emplace_back(paths[i], std::move(descriptors[i]));
    }
    return opened;
  }
  [[nodiscard]] OpenFile file(const std::string& path) const { return files({path}).front(); }

  [[nodiscard]] std::vector<OpenFile> code_files(const std::vector<std::string>& paths) const {
    std::vector<OpenFile> opened = files(paths);
    for (const OpenFile& each : opened) {
      check_code_file(each, caller->peer());
    }
    return opened;
  }
  [[nodiscard]] OpenFile code_file() const {
    return code_files({arguments<PathArgument>().path}).front();
  }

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
    service.gate().run(StoreAccess::writes, [&service, job] {
      if (service.jobs().is_active(job)) {
        service.jobs().cancel(job);
      }
    });
  });
}

void add_to_tune(const Call& call) {
  const auto request = call.arguments<AddToTuneRequest>();
  call.service.plan_files(
      request.sweep, call.code_files(request.plugins),
      [reply = call.reply_later<std::vector<PluginInfo>>()](const Answer<FilesPlan>& plan) {
        reply(Answer<std::vector<PluginInfo>>::of([&] { return plan.get().added; }));
      });
}

/// Queues a sweep, and replies when it has ended, or at once if it is detached.
void submit(Service& service, Caller& caller, JobPlan plan, JobWatcher watcher) {
  if (std::get<TuneRequest>(plan.request).detach) {
    watcher.finished({service.jobs().submit(std::move(plan), {})});
  } else {
    cancel_if_abandoned(service, caller,
                        service.jobs().submit(std::move(plan), std::move(watcher)).id);
  }
}

void tune(const Call& call) {
  Service& service = call.service;
  submit(service, *call.caller,
         plan_tune(call.arguments<TuneRequest>(), service.store(), service.plugins()),
         call.watcher());
}

void tune_files(const Call& call) {
  const auto request = call.arguments<AddToTuneRequest>();
  call.service.plan_files(
      request.sweep, call.code_files(request.plugins),
      [&service = call.service, caller = call.caller,
       watcher = call.watcher()](const Answer<FilesPlan>& plan) {
        try {
          const auto finished = [caller, added = plan.get().added](const JobReport& report) {
            caller->send_reply(line_of("result", TuneFilesReport{added, report}));
          };
          submit(service, *caller, plan.get().job, {watcher.progressed, finished});
        } catch (const std::exception& error) {
          caller->send_reply(error_line(error));
        }
      });
}

Reply<JobInfo> wait_once_queued(const Call& call) {
  return [&service = call.service, caller = call.caller](const Answer<JobInfo>& queued) {
    try {
      cancel_if_abandoned(service, *caller, queued.get().id);
    } catch (const std::exception& error) {
      caller->send_reply(error_line(error));
    }
  };
}

void replay(const Call& call) {
  auto request = call.arguments<ReplayRequest>();
  request.reopenable = call.caller->peer().owner;
  call.service.replay(request, call.file(request.path), call.watcher(), wait_once_queued(call));
}

void check(const Call& call) {
  const auto request = call.arguments<CheckRequest>();
  std::vector<std::string> paths = request.plugins;
  paths.insert(paths.end(), request.edited.begin(), request.edited.end());
  call.service.check(request, call.code_files(paths), call.watcher(), wait_once_queued(call));
}

template <auto write>
void export_file(const Call& call) {
  const auto request = call.arguments<ExportRequest>();
  (call.service.exchange().*write)(request, call.file(request.path),
                                   call.reply_later<ExportReport>());
}

void import_files(const Call& call) {
  // An export of a manifest's winners holds their cubins.
  const auto vet = [peer = call.caller->peer()](const OpenFile& file) {
    check_code_file(file, peer);
  };
  call.service.exchange().import_results(call.files(call.arguments<ImportRequest>().paths), vet,
                                         call.reply_later<ImportReport>());
}

void dry_run(const Call& call) {
  const auto request = call.arguments<DryRunRequest>();
  call.service.dry_run(request,
                       request.replay ? call.files(request.files) : call.code_files(request.files),
                       call.reply_later<std::vector<PlannedKernel>>());
}

void switch_auto(const Call& call) {
  const auto wanted = call.arguments<Switch>();
  call.service.autotuner().turn(wanted.on);
  call.reply(wanted);
}

void stop(const Call& call) {
  call.caller->stop_daemon();
  call.reply(Json::object());
}

template <auto action>
void control(const Call& call) {
  call.reply((call.service.control().*action)(call.arguments<Selection>()));
}

enum class Access : std::uint8_t { anyone, trusted };

struct Command {
  std::string_view name;
  Access access;
  void (*run)(const Call&);
};

const auto commands = std::to_array<Command>({
    {"status", Access::anyone, [](const Call& c) { c.reply(c.service.status()); }},
    {"stop", Access::trusted, stop},
    {"probe", Access::trusted,
     [](const Call& c) { c.service.probe(c.arguments<GpuChoice>().gpu, c.reply_later<Probe>()); }},
    {"plugin_add", Access::trusted,
     [](const Call& c) { c.service.plugins().add(c.code_file(), c.reply_later<PluginInfo>()); }},
    {"plugin_list", Access::anyone, [](const Call& c) { c.reply(c.service.store().plugins()); }},
    {"plugin_remove", Access::trusted,
     [](const Call& c) { c.reply(c.service.plugins().remove(c.arguments<NameArgument>().name)); }},
    {"add_to_tune", Access::trusted, add_to_tune},
    {"tune", Access::trusted, tune},
    {"tune_files", Access::trusted, tune_files},
    {"replay", Access::trusted, replay},
    {"check", Access::trusted, check},
    {"jobs", Access::anyone, [](const Call& c) { c.reply(c.service.jobs().all()); }},
    {"cancel", Access::trusted,
     [](const Call& c) { c.reply(c.service.jobs().cancel(c.arguments<IdArgument>().id)); }},
    {"list", Access::anyone,
     [](const Call& c) { c.reply(list_kernels(c.service.store(), c.arguments<ListRequest>())); }},
    {"summary", Access::anyone,
     [](const Call& c) {
       c.reply(summarise_kernels(c.service.store(), c.arguments<ListRequest>()));
     }},
    {"demand", Access::anyone, [](const Call& c) { c.reply(c.service.list_demand()); }},
    {"kernel", Access::anyone,
     [](const Call& c) {
       c.reply(find_kernel(c.service.store(), c.arguments<NameArgument>().name));
     }},
    {"show", Access::anyone,
     [](const Call& c) { c.reply(show_result(c.service.store(), c.arguments<ShowRequest>())); }},
    {"history", Access::anyone, control<&Control::history>},
    {"pin", Access::trusted, control<&Control::pin>},
    {"unpin", Access::trusted, control<&Control::unpin>},
    {"rollback", Access::trusted, control<&Control::rollback>},
    {"forget", Access::trusted, control<&Control::forget>},
    {"schedule_add", Access::trusted,
     [](const Call& c) { c.reply(c.service.schedules().add(c.arguments<ScheduleInfo>())); }},
    {"schedule_list", Access::anyone, [](const Call& c) { c.reply(c.service.schedules().list()); }},
    {"schedule_remove", Access::trusted,
     [](const Call& c) { c.reply(c.service.schedules().remove(c.arguments<IdArgument>().id)); }},
    {"backup", Access::trusted,
     [](const Call& c) {
       c.service.demand().flush();
       c.service.backups().write(c.file(c.arguments<PathArgument>().path),
                                 c.reply_later<BackupReport>());
     }},
    {"restore", Access::trusted,
     [](const Call& c) {
       c.service.backups().restore(c.code_file(), c.reply_later<BackupReport>());
     }},
    {"export", Access::trusted, export_file<&Exchange::export_results>},
    {"export_table", Access::trusted, export_file<&Exchange::export_table>},
    {"import", Access::trusted, import_files},
    {"survey", Access::trusted, dry_run},
    {"auto", Access::trusted, switch_auto},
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

const Command& find_command(const Json& request, const Caller& caller) {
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
  if (command->access == Access::trusted && !caller.peer().trusted) {
    throw Error(
        "permission denied: only the daemon's owner, root or its admin_group may run \"{}\"", name);
  }
  return *command;
}

/// The commands that anyone may run change nothing.
StoreAccess store_access(const Command& command) {
  if (command.name == "status" || command.name == "stop") {
    return StoreAccess::none;
  }
  return command.access == Access::anyone ? StoreAccess::reads : StoreAccess::writes;
}

void dispatch(Service& service, const Command& command, const Json& request,
              const std::shared_ptr<Caller>& caller, std::vector<FileDescriptor>& files) {
  const std::string_view name = command.name;
  if (name == "restore") {
    service.forget_lost_database();
  } else if (caller->peer().trusted && name != "status" && name != "stop") {
    service.report_lost_database();
  }
  command.run({service, request["arguments"], caller, files});
}

}  // namespace

void run_command(Service& service, std::string_view line, const std::shared_ptr<Caller>& caller) {
  try {
    auto files = std::make_shared<std::vector<FileDescriptor>>(caller->take_files());
    Json request = parse_request(line);
    const Command& command = find_command(request, *caller);
    service.gate().run(store_access(command),
                       [&service, &command, request = std::move(request), caller, files] {
                         try {
                           dispatch(service, command, request, caller, *files);
                         } catch (const std::exception& error) {
                           caller->send_reply(error_line(error));
                         }
                       });
  } catch (const std::exception& error) {
    caller->send_reply(error_line(error));
  }
}

std::string error_line(const std::exception& error) {
  return dump(
      {{"error", error.what()}, {"usage", dynamic_cast<const UsageError*>(&error) != nullptr}});
}

}  // namespace gridtune
