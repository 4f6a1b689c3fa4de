#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "pfx/reports/connection_table.hpp"
#include "pfx/requests/request.hpp"

namespace pfx {

// The text of --report requests: one row for each kind of request, status and server.
class RequestTable {
 public:
  void add(const Request& request, const Connection& connection, bool is_client);
  std::vector<std::string> lines(size_t most_rows);
  // The requests whose rows were given up to bound memory.
  uint64_t evicted() const { return evicted_; }

 private:
  struct Row {
    Request slowest;
    std::string peer;  // of that one; printable
    uint64_t count = 0;
    uint64_t total_ns = 0;
    size_t kept_bytes = 0;
  };
  using Rows = std::unordered_map<std::string, Row>;

  // The failed and the slow first. Of the first `wanted`, half are failed ones if there are enough.
  std::vector<Rows::iterator> ranked(size_t wanted);
  // The rest join the others.
  std::vector<Rows::iterator> keep_first(size_t rows);

  Rows rows_;
  size_t kept_bytes_ = 0;
  uint64_t other_requests_ = 0;
  uint64_t other_failures_ = 0;
  uint64_t evicted_ = 0;
  std::string key_;
};

}  // namespace pfx
