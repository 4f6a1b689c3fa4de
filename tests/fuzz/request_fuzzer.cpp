// Any bytes on a connection give requests whose times are in order, and leave nothing behind.
//
// An input is one byte for the setting, and then steps. Each is "@@", a letter, and the bytes that
// were sent: by the client for c, and the server for s. C and S lack further bytes; l is a loss,
// and h a hang-up.
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "pfx/requests/exchange.hpp"

namespace {

class Checker final : public pfx::Exchange::Sink {
 public:
  void on_request(const pfx::Request& request, bool /*is_client*/) override {
    const bool is_sound = !request.protocol.empty() && !request.status.empty() &&
                          request.duration_ns() <= now_ns &&
                          request.wording.text.size() <= 2 * pfx::Unread::most_bytes;
    if (!is_sound) std::abort();
  }
  void on_unpaired(uint64_t /*requests*/) override {}
  void on_uncaptured() override {}

  uint64_t now_ns = 1;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string_view input(reinterpret_cast<const char*>(data), size);
  const uint8_t choices = pfx::byte_at(input, 0);
  const bool is_client = choices & 1;
  Checker checker;
  pfx::Exchange exchange(
      {is_client, (choices & 2) != 0, choices & 4 ? std::nullopt : std::optional<uint64_t>(1)},
      checker);
  for (input = pfx::text_after(input, 3); !input.empty();) {
    const std::string_view step = input.substr(0, input.find("@@", 1));
    input = pfx::text_after(input, step.size() + 2);
    const uint64_t entry_ns = checker.now_ns;
    const uint64_t exit_ns = checker.now_ns += step.size() % 7 == 0 ? 9'000'000'000 : 1000;
    if (step[0] == 'l') {
      exchange.lose_track();
    } else if (step[0] == 'h') {
      exchange.hang_up(static_cast<int>(step.size() - 1), exit_ns);
    } else {
      exchange.add({.bytes = step.substr(1),
                    .missing = step[0] == 'C' || step[0] == 'S' ? step.size() * step.size() : 0,
                    .is_read = ((step[0] | 0x20) == 'c') != is_client,
                    .entry_ns = choices & 8 ? entry_ns / 2 : entry_ns,
                    .exit_ns = exit_ns,
                    .arrival_ns = exit_ns,
                    .found_unread = (choices & 16) != 0,
                    .is_retry = (choices & 32) != 0});
    }
  }
  exchange.conclude({checker.now_ns, (choices & 64) != 0, choices & 128 ? checker.now_ns : 0});
  exchange.start_over();
  if (exchange.kept_bytes() != sizeof exchange) std::abort();
  return 0;
}
