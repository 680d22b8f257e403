// The daemon's metrics, and a server that answers GET /metrics and nothing else.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "daemon/server/service.hpp"
#include "daemon/server/settings.hpp"

namespace boost::asio {
class io_context;
}

namespace gridtune {

class MetricsServer {
 public:
  /// `page` is called on the context's thread, and not after this is gone. Throws `Error`.
  MetricsServer(boost::asio::io_context& context, const ListenAddress& address,
                std::function<std::string()> page);
  ~MetricsServer();
  MetricsServer(const MetricsServer&) = delete;
  MetricsServer& operator=(const MetricsServer&) = delete;

 private:
  class Listener;
  class Scrape;

  std::shared_ptr<Listener> listener_;
};

/// Returns the metrics in Prometheus's text format. docs/operations.md lists them.
std::string metrics_text(Service& service);

}  // namespace gridtune
