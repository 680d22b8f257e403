#include "daemon/server/metrics_server.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <deque>

#include "client/model/error.hpp"

namespace gridtune {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;
using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// Past this many connections, the oldest is dropped, so that silent ones cannot keep a scraper
/// out.
constexpr std::size_t max_scrapes = 16;
constexpr auto patience = 10s;
/// The page is cached for this long, so that scrapes cannot keep the service busy.
constexpr auto page_lifetime = 1s;
constexpr auto metrics_accept_pause = 100ms;

}  // namespace

/// One request and its response.
class MetricsServer::Scrape : public std::enable_shared_from_this<Scrape> {
 public:
  Scrape(tcp::socket socket, std::function<std::string()> page)
      : socket_(std::move(socket)), deadline_(socket_.get_executor()), page_(std::move(page)) {}

  void start() {
    deadline_.expires_after(patience);
    deadline_.async_wait([weak = weak_from_this()](const ErrorCode&) {
      if (const auto self = weak.lock()) {
        self->close();
      }
    });
    http::async_read(socket_, buffer_, request_,
                     [self = shared_from_this()](const ErrorCode& error, std::size_t) {
                       if (!error && self->socket_.is_open()) {
                         self->respond();
                       }
                     });
  }

  void close() {
    ErrorCode ignored;
    static_cast<void>(socket_.close(ignored));
  }

 private:
  void respond() {
    const auto target = request_.target();
    response_.set(http::field::content_type, "text/plain; version=0.0.4; charset=utf-8");
    if (target.substr(0, target.find('?')) != "/metrics") {
      response_.result(http::status::not_found);
      response_.body() = "There is only /metrics.\n";
    } else if (request_.method() != http::verb::get) {
      response_.result(http::status::method_not_allowed);
      response_.set(http::field::allow, "GET");
    } else {
      response_.body() = page_();
    }
    response_.keep_alive(false);
    response_.prepare_payload();
    http::async_write(socket_, response_,
                      [self = shared_from_this()](const ErrorCode&, std::size_t) {});
  }

  tcp::socket socket_;
  asio::steady_timer deadline_;
  std::function<std::string()> page_;
  boost::beast::flat_buffer buffer_;
  http::request<http::empty_body> request_;
  http::response<http::string_body> response_;
};

class MetricsServer::Listener : public std::enable_shared_from_this<Listener> {
 public:
  Listener(asio::io_context& context, const tcp::endpoint& endpoint,
           std::function<std::string()> page)
      : acceptor_(context, endpoint), pause_(context), make_page_(std::move(page)) {}

  void accept() {
    acceptor_.async_accept([self = shared_from_this()](const ErrorCode& error, tcp::socket socket) {
      if (!self->acceptor_.is_open()) {
        return;
      }
      if (error) {
        self->pause_.expires_after(metrics_accept_pause);
        self->pause_.async_wait([self](const ErrorCode&) { self->accept(); });
        return;
      }
      self->accept();
      self->serve(std::move(socket));
    });
  }

  void close() {
    ErrorCode ignored;
    static_cast<void>(acceptor_.close(ignored));
    keep_at_most(0);
  }

 private:
  void serve(tcp::socket socket) {
    keep_at_most(max_scrapes - 1);
    const auto scrape = std::make_shared<Scrape>(
        std::move(socket), [self = shared_from_this()] { return self->page(); });
    scrapes_.push_back(scrape);
    scrape->start();
  }

  void keep_at_most(std::size_t count) {
    std::erase_if(scrapes_, [](const auto& scrape) { return scrape.expired(); });
    for (; scrapes_.size() > count; scrapes_.pop_front()) {
      scrapes_.front().lock()->close();
    }
  }

  std::string page() {
    if (Clock::now() >= page_expires_) {
      page_ = make_page_();
      page_expires_ = Clock::now() + page_lifetime;
    }
    return page_;
  }

  tcp::acceptor acceptor_;
  asio::steady_timer pause_;
  std::function<std::string()> make_page_;
  std::string page_;
  Clock::time_point page_expires_;
  std::deque<std::weak_ptr<Scrape>> scrapes_;
};

MetricsServer::MetricsServer(asio::io_context& context, const ListenAddress& address,
                             std::function<std::string()> page) {
  try {
    listener_ = std::make_shared<Listener>(
        context, tcp::endpoint{asio::ip::make_address(address.host), address.port},
        std::move(page));
  } catch (const boost::system::system_error& error) {
    throw Error("cannot serve metrics on port {} of {}: {}", address.port, address.host,
                error.code().message());
  }
  listener_->accept();
}

MetricsServer::~MetricsServer() { listener_->close(); }

}  // namespace gridtune
