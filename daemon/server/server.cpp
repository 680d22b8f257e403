#include "daemon/server/server.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <sys/stat.h>

#include <array>
#include <csignal>
#include <mutex>

#include "daemon/server/child_process.hpp"
#include "daemon/server/connection.hpp"
#include "daemon/server/demand_socket.hpp"
#include "daemon/server/metrics_server.hpp"
#include "daemon/server/service.hpp"

namespace gridtune {
namespace {

namespace asio = boost::asio;
using Clock = std::chrono::steady_clock;
using ErrorCode = boost::system::error_code;
using std::chrono::milliseconds;

/// Accepting fails when descriptors run out, and would fail again at once.
constexpr milliseconds accept_pause{100};
/// A batch is bounded, so that a flood of connections does not starve requests.
constexpr int accepts_per_batch = 128;
/// At a stop, clients get this long to read their last replies.
constexpr milliseconds last_reply_time{1000};
constexpr milliseconds liveness_interval{1000};
/// The start is cut short before the CLI and systemd give up on it.
constexpr milliseconds longest_start{30'000};

class EventLoop final : public Host {
 public:
  EventLoop(const Locations& locations, Settings settings, const Log& log)
      : locations_(locations), settings_(std::move(settings)), log_(log) {}

  asio::io_context& context() { return context_; }

  /// The settings apply to the workers that are made from now on.
  void configure(const Settings& settings) {
    const std::lock_guard lock{mutex_};
    settings_ = settings;
  }

  /// Runs one handler, unless `deadline` comes first. One that throws does not end the daemon.
  void step(Clock::time_point deadline = Clock::time_point::max()) {
    try {
      deadline == Clock::time_point::max() ? context_.run_one() : context_.run_one_until(deadline);
    } catch (const std::exception& error) {
      log(LogLevel::error, error.what());
    }
  }

  [[nodiscard]] milliseconds wall_time() const override {
    return std::chrono::floor<milliseconds>(std::chrono::system_clock::now().time_since_epoch());
  }
  [[nodiscard]] Clock::time_point steady_time() const override { return Clock::now(); }

  void post(Task task) override { asio::post(context_, std::move(task)); }
  void post_after(milliseconds delay, Task task) override {
    auto timer = std::make_shared<asio::steady_timer>(context_, delay);
    timer->async_wait([timer, task = std::move(task)](const ErrorCode&) { task(); });
  }

  std::unique_ptr<Worker> make_worker(const std::string& gpu) override {
    const std::lock_guard lock{mutex_};
    return make_process_worker(settings_, locations_, gpu, children_);
  }
  [[nodiscard]] std::vector<std::int64_t> worker_pids() const override { return children_.pids(); }

  void log(LogLevel level, const std::string& message) override { log_.write(level, message); }

 private:
  Locations locations_;
  std::mutex mutex_;
  Settings settings_;
  const Log& log_;
  ChildList children_;
  asio::io_context context_;
};

/// The listening socket, and its name in the file system.
class Listener {
 public:
  /// `before_serving` is called for each new connection, and may close the listener.
  Listener(EventLoop& loop, std::string path, Clients& clients,
           std::function<void()> before_serving)
      : loop_(loop),
        path_(std::move(path)),
        clients_(clients),
        before_serving_(std::move(before_serving)),
        acceptor_(loop.context()) {
    // Under the daemon's lock, a socket that is there already is a dead daemon's.
    ::unlink(path_.c_str());
    acceptor_.assign({}, bind_socket(path_, SOCK_STREAM).release());
    acceptor_.non_blocking(true);
    accept();
  }
  ~Listener() { close(); }

  [[nodiscard]] bool is_open() const { return acceptor_.is_open(); }
  void close() {
    if (acceptor_.is_open()) {
      ::unlink(path_.c_str());
      ErrorCode ignored;
      static_cast<void>(acceptor_.close(ignored));
    }
  }

 private:
  void accept() {
    acceptor_.async_accept([this](const ErrorCode& error, Connection::Socket socket) {
      before_serving_();
      if (!acceptor_.is_open()) {
        return;
      }
      if (error) {
        loop_.log(LogLevel::warning, "cannot accept a connection: " + error.message());
        loop_.post_after(accept_pause, [this] { accept(); });
        return;
      }
      accept();
      std::make_shared<Connection>(std::move(socket), clients_)->start();
      accept_waiting();
    });
  }

  /// Accepts a batch. With one accept for each handler, the last of many clients would wait for as
  /// many requests of others.
  void accept_waiting() {
    for (int i = 0; i < accepts_per_batch; ++i) {
      ErrorCode none;
      Connection::Socket socket = acceptor_.accept(none);
      if (none) {
        return;
      }
      std::make_shared<Connection>(std::move(socket), clients_)->start();
    }
  }

  EventLoop& loop_;
  std::string path_;
  Clients& clients_;
  std::function<void()> before_serving_;
  asio::local::stream_protocol::acceptor acceptor_;
};

ServiceSettings service_settings(const Settings& settings, const AccessRules& rules) {
  return {
      rules.machine_wide, settings.keep_measurements, settings.auto_memory, settings.plugin_folders,
      [rules](const OpenFile& file) { check_code_file(file, {::geteuid(), true, true, rules}); }};
}

class Server {
 public:
  Server(const Locations& locations, const Settings& settings, const AccessRules& rules,
         const Log& log, const Lifetime& lifetime)
      : locations_(locations),
        log_(log),
        lifetime_(lifetime),
        idle_exit_(settings.idle_exit),
        lock_(locations.lock()),
        loop_(locations, settings, log),
        signals_(loop_.context(), SIGINT, SIGTERM, SIGHUP),
        service_(loop_, locations, service_settings(settings, rules)),
        clients_{service_, rules, settings.client_timeout},
        demand_socket_(loop_.context(), locations.demand_socket(), service_.demand()),
        listener_(loop_, locations.socket, clients_, [this] { check_files(); }),
        files_{HeldFile{locations.database()}, HeldFile{locations.socket},
               HeldFile{locations.demand_socket()}} {
    try {
      serve_metrics(settings.metrics);
    } catch (const Error& error) {
      // Each Slurm job has a daemon with its user's settings, and only one can have the port.
      if (!lifetime.ends_when_idle) {
        throw;
      }
      log_.write(LogLevel::error, error.what());
    }
    await_signal();
    watch();
  }

  /// Loads the watched plugins, so that the command that started the daemon finds them up to date.
  void finish_starting() {
    const Clock::time_point deadline = Clock::now() + longest_start;
    while (service_.is_starting() && stop_reason_ == nullptr && Clock::now() < deadline) {
      loop_.step(deadline);
    }
  }

  /// Returns why it is time to stop.
  const char* run() {
    constexpr Clock::time_point never = Clock::time_point::max();
    Clock::time_point idle_since = never;
    while (stop_reason_ == nullptr && clients_.stoppers.empty()) {
      idle_since = lifetime_.ends_when_idle && idle() ? std::min(idle_since, Clock::now()) : never;
      const Clock::time_point exit_time = idle_since == never ? never : idle_since + idle_exit_;
      if (Clock::now() >= exit_time) {
        return "it has been idle";
      }
      loop_.step(exit_time);
    }
    return stop_reason_ != nullptr ? stop_reason_ : "a client asked it to";
  }

  /// Throws at the end if a lost file was the reason, so that a supervisor starts a new daemon.
  std::vector<FileDescriptor> stop() {
    check_files();
    listener_.close();
    metrics_.reset();
    demand_socket_.finish();
    service_.stop();
    for (const auto& connection : std::set(clients_.open)) {
      connection->finish();
    }
    // The signal wait may have ended, and the loop must keep running while other threads work.
    const auto busy = asio::make_work_guard(loop_.context());
    loop_.context().restart();
    while (!service_.idle()) {
      loop_.step();
    }
    const Clock::time_point deadline = Clock::now() + last_reply_time;
    while (!clients_.open.empty() && Clock::now() < deadline) {
      loop_.step(deadline);
    }
    if (!failure_.empty()) {
      throw Error("{}", failure_);
    }
    return std::move(clients_.stoppers);
  }

 private:
  [[nodiscard]] bool idle() const {
    return clients_.open.empty() && service_.idle() && !service_.has_duties();
  }

  void await_signal() {
    signals_.async_wait([this](const ErrorCode&, int signal) {
      if (signal == SIGHUP) {
        await_signal();
        reload();
      } else {
        stop_reason_ = "it got a signal";
      }
    });
  }

  void watch() {
    check_files();
    if (lifetime_.ends_with != 0 && ::kill(lifetime_.ends_with, 0) != 0 && errno == ESRCH) {
      stop_reason_ = "the process that it belongs to has ended";
    }
    loop_.post_after(liveness_interval, [this] { watch(); });
  }

  /// Without these files, nobody could reach the daemon, or what it stores would be lost. A client
  /// whose request is left unread starts a new one.
  void check_files() {
    if (lock_.is_lost()) {
      // Another daemon may own the folder by now, and an orderly stop would write to it.
      log_.write(LogLevel::error, fmt::format("gridtuned exits: {} was deleted", lock_.path()));
      ::_exit(1);
    }
    const auto lost = std::ranges::find_if(files_, &HeldFile::is_lost);
    if (lost != files_.end() && listener_.is_open()) {
      failure_ = lost->path() + " was deleted or replaced";
      stop_reason_ = "it has lost one of its files";
      listener_.close();
    }
  }

  /// Applies all of the new settings, or none.
  void reload() {
    try {
      const Settings settings = load_settings(locations_.settings);
      const AccessRules rules{clients_.rules.machine_wide, settings.admin_group};
      check_own_files(locations_, rules);
      serve_metrics(settings.metrics);
      log_.set_level(settings.log_level);
      loop_.configure(settings);
      service_.configure(service_settings(settings, rules));
      clients_.rules = rules;
      clients_.timeout = settings.client_timeout;
      idle_exit_ = settings.idle_exit;
      log_.write(LogLevel::info, "reloaded " + locations_.settings);
    } catch (const std::exception& error) {
      log_.write(LogLevel::error, fmt::format("the old settings stay: {}", error.what()));
    }
  }

  /// If the new address cannot be opened, the old one stays.
  void serve_metrics(const std::optional<ListenAddress>& address) {
    const auto open = [this](const std::optional<ListenAddress>& at) {
      metrics_.reset();  // The old server goes first: the new one may need its port.
      if (at) {
        metrics_.emplace(loop_.context(), *at, [this] { return metrics_text(service_); });
      }
    };
    try {
      if (address != metrics_address_) {
        open(address);
        metrics_address_ = address;
      }
    } catch (const Error&) {
      open(metrics_address_);
      throw;
    }
  }

  const Locations& locations_;
  const Log& log_;
  Lifetime lifetime_;
  milliseconds idle_exit_;
  HeldFile lock_;
  EventLoop loop_;
  asio::signal_set signals_;
  Service service_;
  Clients clients_;
  DemandSocket demand_socket_;
  Listener listener_;
  std::array<HeldFile, 3> files_;
  std::optional<ListenAddress> metrics_address_;
  std::optional<MetricsServer> metrics_;
  const char* stop_reason_ = nullptr;
  std::string failure_;
};

}  // namespace

std::vector<FileDescriptor> serve(const Locations& locations, const Settings& settings,
                                  const AccessRules& rules, const Log& log,
                                  const Lifetime& lifetime,
                                  const std::function<void()>& listening) {
  Server server{locations, settings, rules, log, lifetime};
  log.write(LogLevel::info, fmt::format("gridtuned {} (process {}) listens on {}", GRIDTUNE_VERSION,
                                        ::getpid(), locations.socket));
  server.finish_starting();
  listening();
  const char* why = server.run();
  log.write(LogLevel::info, fmt::format("gridtuned stops: {}", why));
  return server.stop();
}

}  // namespace gridtune
