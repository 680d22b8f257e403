#include "daemon/server/commands.hpp"

#include <algorithm>
#include <array>

#include "client/model/add_once.hpp"
#include "client/protocol/json_fields.hpp"
#include "daemon/catalog/lookups.hpp"
#include "daemon/catalog/validation.hpp"
#include "daemon/server/service.hpp"
#include "daemon/tuning/calls/proposals.hpp"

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

/// The part of a call that lasts until its reply.
struct Session {
  Service& service;
  std::shared_ptr<Caller> caller;

  template <class T>
  void reply(const T& result) const {
    caller->send_reply(line_of("result", result));
  }

  /// Calls `use(session, value)` once background work has ended. An error of either is the reply.
  template <class T, class Use>
  [[nodiscard]] Reply<T> then(Use use) const {
    return [session = *this, use = std::move(use)](const Answer<T>& answer) {
      try {
        use(session, answer.get());
      } catch (const std::exception& error) {
        session.caller->send_reply(error_line(error));
      }
    };
  }

  template <class T>
  [[nodiscard]] Reply<T> reply_later() const {
    return then<T>(std::mem_fn(&Session::reply<T>));
  }

  /// Queues a job, and replies with `wrap(report)` when it has ended, or at once if it is detached.
  /// A job that is waited for is cancelled if the caller goes.
  template <class Wrap = std::identity>
  void submit(JobPlan plan, const Wrap& wrap = {}) const {
    const auto finished = [session = *this, wrap](const JobReport& report) {
      session.reply(wrap(report));
    };
    if (const auto* sweep = std::get_if<TuneRequest>(&plan.request);
        sweep != nullptr && sweep->detach) {
      finished({service.jobs().submit(std::move(plan), {})});
      return;
    }
    const auto progressed = [caller = caller](const Progress& progress) {
      caller->send_progress(line_of("progress", progress));
    };
    const RowId job = service.jobs().submit(std::move(plan), {progressed, finished}).id;
    caller->if_abandoned([&service = service, job] {
      service.gate().run(StoreAccess::writes, [&service, job] {
        if (service.jobs().is_active(job)) {
          service.jobs().cancel(job);
        }
      });
    });
  }
};

struct Call : Session {
  const Json& json;
  std::vector<FileDescriptor>& descriptors;

  /// The caller has opened the files, so it cannot use the daemon's rights to reach others.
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
};

void tune(const Call& call) {
  call.submit(
      plan_tune(call.arguments<TuneRequest>(), call.service.store(), call.service.plugins()));
}

/// Registers files, unless the request's sweep could not run with their kernels among its own.
template <bool and_tune>
void register_files(const Call& call) {
  const auto request = call.arguments<AddToTuneRequest>();
  const auto plan = std::make_shared<JobPlan>();
  // This runs within the transaction that registers them, so a refusal undoes it.
  const auto approve = [&service = call.service, request,
                        plan](const std::vector<PluginInfo>& added) {
    TuneRequest sweep = request.sweep;
    for (const PluginInfo& plugin : added) {
      for (const std::string& kernel : plugin.kernels) {
        add_once(sweep.kernels, kernel);
      }
    }
    *plan = plan_tune(sweep, service.store(), service.plugins());
  };
  const auto proceed = [plan](const Session& session, const std::vector<PluginInfo>& added) {
    const auto wrap = [added](const JobReport& report) { return TuneFilesReport{added, report}; };
    and_tune ? session.submit(std::move(*plan), wrap) : session.reply(added);
  };
  call.service.plugins().add_all(call.code_files(request.plugins), approve,
                                 call.then<std::vector<PluginInfo>>(proceed));
}

void replay(const Call& call) {
  auto request = call.arguments<ReplayRequest>();
  request.reopenable = call.caller->peer().owner;
  call.service.background().run([request, file = call.file(request.path)](
                                    const Cancellation&) { return plan_replay(request, file); },
                                call.then<JobPlan>([](const Session& session, const JobPlan& plan) {
                                  session.submit(plan);
                                }));
}

void check(const Call& call) {
  const auto request = call.arguments<CheckRequest>();
  std::vector<std::string> paths = request.plugins;
  paths.insert(paths.end(), request.edited.begin(), request.edited.end());
  const auto submit = [request](const Session& session,
                                const std::vector<UnregisteredPlugin>& unregistered) {
    session.submit(
        plan_check(request, unregistered, session.service.store(), session.service.plugins()));
  };
  call.service.plugins().inspect(call.code_files(paths),
                                 call.then<std::vector<UnregisteredPlugin>>(submit));
}

void advise(const Call& call) {
  const auto request = call.arguments<AdviseRequest>();
  const auto submit = [request](const Session& session,
                                const std::vector<UnregisteredPlugin>& captures) {
    session.submit(plan_advice(request, captures));
  };
  std::vector<std::string> paths;
  std::ranges::transform(request.captures, std::back_inserter(paths), &CaptureToTune::path);
  call.service.plugins().inspect(call.code_files(paths),
                                 call.then<std::vector<UnregisteredPlugin>>(submit));
}

void tune_call(const Call& call) {
  const auto request = call.arguments<CallRequest>();
  call.submit(plan_call(request, call.code_file()), [](const JobReport& report) {
    return Json{{"report", report}, {"measurements", report.measurements}};
  });
}

void propose(const Call& call) {
  call.service.background().run(
      [request = call.arguments<ProposalRequest>()](const Cancellation&) {
        return propose_configurations(request.parameters, request.allowed, request.measured,
                                      request.count);
      },
      call.reply_later<std::vector<std::size_t>>());
}

/// A worker's context takes about 0.5 GB, so it is kept only while more calls are likely.
template <int seconds>
void keep_worker(const Call& call) {
  const std::string gpu = call.arguments<GpuChoice>().gpu;
  check_gpu_name(gpu);
  call.service.jobs().keep_worker(gpu, std::chrono::seconds{seconds});
  call.reply(Json::object());
}

void probe(const Call& call) {
  const std::string gpu = call.arguments<GpuChoice>().gpu;
  check_gpu_name(gpu);
  call.service.background().run_in_worker(gpu, std::mem_fn(&Worker::probe),
                                          call.reply_later<Probe>());
}

template <auto write>
void export_file(const Call& call) {
  const auto request = call.arguments<ExportRequest>();
  call.service.exchange().run_export(write, request, call.file(request.path),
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
  const auto files = request.replay ? call.files(request.files) : call.code_files(request.files);
  if (files.empty()) {
    throw UsageError("a dry run needs plugins or a recording");
  }
  if (request.replay) {
    call.service.background().run(
        [request, file = files.front()](const Cancellation&) {
          return planned_kernels(plan_replay({file.path(), request.kernels}, file), {}, {});
        },
        call.reply_later<std::vector<PlannedKernel>>());
    return;
  }
  const auto reply = [request](const Session& session,
                               const std::vector<UnregisteredPlugin>& unregistered) {
    const JobPlan plan = plan_check({.sizes = request.sizes}, unregistered, session.service.store(),
                                    session.service.plugins());
    session.reply(planned_kernels(plan, unregistered, request.kernels));
  };
  call.service.plugins().inspect(files, call.then<std::vector<UnregisteredPlugin>>(reply));
}

void switch_auto(const Call& call) {
  const auto wanted = call.arguments<Switch>();
  call.service.autotuner().set_on(wanted.on);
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
    {"probe", Access::trusted, probe},
    {"plugin_add", Access::trusted,
     [](const Call& c) { c.service.plugins().add(c.code_file(), c.reply_later<PluginInfo>()); }},
    {"plugin_list", Access::anyone, [](const Call& c) { c.reply(c.service.store().plugins()); }},
    {"plugin_remove", Access::trusted,
     [](const Call& c) { c.reply(c.service.plugins().remove(c.arguments<NameArgument>().name)); }},
    {"add_to_tune", Access::trusted, register_files<false>},
    {"tune", Access::trusted, tune},
    {"tune_files", Access::trusted, register_files<true>},
    {"replay", Access::trusted, replay},
    {"check", Access::trusted, check},
    {"advise", Access::trusted, advise},
    {"tune_call", Access::trusted, tune_call},
    {"propose", Access::trusted, propose},
    {"keep_worker", Access::trusted, keep_worker<15>},
    {"end_worker", Access::trusted, keep_worker<0>},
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
    {"compare_backups", Access::trusted,
     [](const Call& c) {
       const std::string path = c.arguments<PathArgument>().path;
       const std::vector<OpenFile> files = c.files({path, path});
       c.service.backups().compare(files[0], files[1], c.reply_later<BackupLoss>());
     }},
    {"restore", Access::trusted,
     [](const Call& c) {
       c.service.backups().restore(c.code_file(), c.reply_later<BackupReport>());
     }},
    {"export", Access::trusted, export_file<write_export>},
    {"export_table", Access::trusted, export_file<write_table>},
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
  command.run({{service, caller}, request["arguments"], files});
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
