#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pfx/decode/decoder.hpp"
#include "pfx/decode/descriptor.hpp"
#include "pfx/decode/null_sink.hpp"
#include "pfx/plan/compiler.hpp"

namespace pfx {

// What a flag or command among a call's arguments asks for. These are found by the names of the
// constants, since their values differ between calls and ABIs.
enum class Wish : uint8_t {
  close_on_exec,
  set_close_on_exec,  // to whether close_on_exec is wished too
  survive_exec,
  share_descriptors,
  unshare_descriptors,
  read,
  write,
  create,
  create_exclusively,
  peek,
  pending_error,
};

// Data that one call, or one of its messages, moved through a descriptor or tried to.
struct Transfer {
  Descriptor descriptor;
  DataDirection direction = DataDirection::read;
  uint64_t bytes = 0;
  Bytes data;                // its start, as far as that was captured
  std::string_view address;  // where it went or came from, if the call says
};

// Decodes a call into what summaries and digests ask of it. The answers are valid until the next
// read(), and for no longer than the call.
class CallFacts final : NullSink {
 public:
  explicit CallFacts(const TraceContext& context);

  // What must be captured for transfers() and socket_address(), with `data_bytes` of each buffer.
  static CaptureOptions copies(const Syscall* syscall, uint32_t data_bytes);
  static bool moves_data(const Syscall& syscall);

  void read(const Call& call);

  const Decoder& decoder() const { return decoder_; }
  bool wishes(Wish wish) const { return wishes_ & 1U << static_cast<unsigned>(wish); }
  // The descriptors that are arguments themselves, and not parts of one.
  std::span<const Descriptor> given() const { return given_; }
  // Those that the call handed back, in memory or as its result.
  std::span<const Descriptor> made() const { return made_; }
  std::span<const Transfer> transfers() const { return transfers_; }
  // "127.0.0.1:80", "[::1]:80", a Unix socket's path or "@name". Raw bytes; empty if it has none.
  std::string_view socket_address() const { return address_of(0); }
  // The argument named "mode".
  uint64_t mode() const { return mode_; }
  // The call's error, or the one that it fetched with SO_ERROR.
  int error() const { return error_; }

 private:
  enum class Field : uint8_t { other, mode, port, host, path };

  void argument(unsigned position, std::string_view name, Label label) override;
  void begin(Compound /*compound*/, std::string_view /*name*/) override { ++depth_; }
  void item(std::string_view name, Label label) override;
  void end(Compound /*compound*/) override { --depth_; }
  void integer(uint64_t value, Radix radix) override;
  void constant(const Constant& constant) override { note_wish(constant.name); }
  void flags(const Flags& flags) override;
  void string(Bytes bytes, bool truncated, StringStyle style) override;
  void descriptor(const Descriptor& descriptor) override;

  void note_wish(std::string_view constant);
  void find_transfers(const Call& call);
  std::string_view address_of(size_t message) const;

  Decoder decoder_;
  std::vector<Descriptor> given_;
  std::vector<Descriptor> made_;
  std::vector<Transfer> transfers_;
  std::vector<std::string> addresses_;  // by message; kept between calls for their capacity
  size_t messages_ = 0;
  unsigned wishes_ = 0;
  unsigned depth_ = 0;
  Field field_ = Field::other;
  uint64_t mode_ = 0;
  uint16_t port_ = 0;
  int error_ = 0;
};

// A TCP, UDP or Unix socket, as a call found it.
class Socket {
 public:
  // Empty for any other descriptor.
  static std::optional<Socket> of(const Descriptor& descriptor);

  uint64_t inode() const { return inode_; }
  bool is_unix() const;
  bool is_udp() const;
  bool is_tcp() const { return !is_unix() && !is_udp(); }
  std::string_view protocol() const { return is_unix() ? "Unix" : is_udp() ? "UDP" : "TCP"; }
  bool has_peer() const { return ends_.remote_port != 0 || ends_.peer != 0; }
  const pfx_endpoints& ends() const { return ends_; }
  // In the form of CallFacts::socket_address(); empty if it has none yet. The kernel does not tell
  // the name of a Unix socket's peer, which is therefore "socket:[INODE]".
  std::string local() const;
  std::string peer() const;

 private:
  uint64_t inode_ = 0;
  pfx_endpoints ends_{};
};

}  // namespace pfx
