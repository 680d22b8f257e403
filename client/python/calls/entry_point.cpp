// libgridtune-calls.so has one function, which the Python package calls through ctypes.
#include <map>

#include "client/cli/html/report_page.hpp"
#include "client/model/text.hpp"
#include "client/python/calls/functions.hpp"
#include "client/system/connection/connection.hpp"
#include "client/system/locations.hpp"

namespace gridtune::calls {
namespace {

Json daemon_folder(const Request& /*request*/) { return user_locations().folder; }

/// Returns a socket that the caller owns, or null if no daemon listens.
Json connect_to_daemon(const Request& /*request*/) {
  auto connection = Connection::open(user_locations().socket);
  return connection ? Json(connection->release()) : Json();
}

Json sweep_page(const Request& request) { return cli::sweep_page(request.get<Shown>("shown")); }

Json demangle(const Request& request) { return demangled(request.get<std::string>("symbol")); }

Json answer(std::string_view function, const Request& request) {
  static const std::map<std::string_view, Json (*)(const Request&)> functions{
      {"daemon_folder", daemon_folder}, {"connect_to_daemon", connect_to_daemon},
      {"sweep_page", sweep_page},       {"demangle", demangle},
      {"describe_gpu", describe_gpu},   {"begin_recording", begin_recording},
      {"end_recording", end_recording}, {"compile_source", compile_source},
      {"describe_code", describe_code}, {"take_snapshot", take_snapshot},
      {"keep_expected", keep_expected}, {"write_call_file", write_call_file},
      {"drop_snapshot", drop_snapshot}, {"stored_configurations", stored_configurations},
      {"plan_launches", plan_launches}};
  return functions.at(function)(request);
}

}  // namespace
}  // namespace gridtune::calls

/// Returns {"result": ...} or {"error": TEXT}, which lasts until the thread's next call.
extern "C" [[gnu::visibility("default")]] const char* gridtune_calls(const char* function,
                                                                     const char* arguments,
                                                                     const char* const* blobs,
                                                                     const std::size_t* lengths,
                                                                     std::size_t count) {
  using namespace gridtune;
  thread_local std::string reply;
  try {
    std::vector<std::string_view> views;
    views.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
      views.emplace_back(blobs[i], lengths[i]);
    }
    reply = dump({{"result", calls::answer(function, {Json::parse(arguments), views})}});
  } catch (const std::exception& error) {
    reply = dump({{"error", json_complaint(error)}});
  }
  return reply.c_str();
}
