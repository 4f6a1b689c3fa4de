#include "pfx/blocked/waiter.hpp"

#include "pfx/records/captured.hpp"
#include "pfx/records/stream.hpp"

namespace pfx {
namespace {

void add_parties(ItemBuffer& items, const std::vector<Party>& parties) {
  for (const Party& party : parties) {
    pfx_party wire{party.pid, party.tid};
    party.comm.copy(wire.comm, sizeof wire.comm);
    items.append({.kind = PFX_ITEM_PARTY}, bytes_of(wire));
  }
}

void add_text(ItemBuffer& items, uint8_t kind, std::string_view text, uint64_t address = 0) {
  items.append({.address = address, .kind = kind}, std::as_bytes(std::span(text)));
}

}  // namespace

void append_waiter(std::vector<std::byte>& stream, const Waiter& waiter, uint64_t time_ns) {
  const int flags = (waiter.in_call ? PFX_WAITER_IN_CALL : 0) |
                    (waiter.outside_call ? PFX_WAITER_OUTSIDE_CALL : 0) |
                    (waiter.deadlocked ? PFX_WAITER_DEADLOCKED : 0) |
                    (waiter.is_unaccepted ? PFX_WAITER_UNACCEPTED : 0) | PFX_WAITER_SAMPLED;
  pfx_waiter wire{.header = {.flags = static_cast<__u16>(flags),
                             .pid = waiter.thread.pid,
                             .tid = waiter.thread.tid,
                             .time_ns = time_ns},
                  .first_argument = waiter.first_argument,
                  .number = waiter.number,
                  .next_in_cycle = waiter.next_in_cycle,
                  .unlisted_parties = waiter.unlisted_parties,
                  .unlisted_descriptors = waiter.unlisted_descriptors,
                  .state = static_cast<__u8>(waiter.state),
                  .relation = static_cast<__u8>(waiter.relation)};
  waiter.thread.comm.copy(wire.comm, sizeof wire.comm);
  ItemBuffer items;
  add_text(items, PFX_ITEM_WAIT_IN, waiter.wait_in);
  add_text(items, PFX_ITEM_CALL_NAME, waiter.call_name);
  if (!waiter.lock.empty()) add_text(items, PFX_ITEM_LOCK, waiter.lock);
  add_parties(items, waiter.parties);
  for (const Watched& watched : waiter.watched) {
    add_text(items, PFX_ITEM_WATCHED, watched.label, watched.fd);
    add_parties(items, watched.peers);
  }
  append_record(stream, PFX_RECORD_WAITER, wire, items.view().items());
}

Waiter read_waiter(Bytes record) {
  const auto wire = load<pfx_waiter>(record);
  const pfx_header& header = wire.header;
  Waiter waiter{.thread = {header.pid, header.tid, std::string(until_nul(bytes_of(wire.comm)))},
                .state = static_cast<char>(wire.state),
                .is_sampled = (header.flags & PFX_WAITER_SAMPLED) != 0,
                .in_call = (header.flags & PFX_WAITER_IN_CALL) != 0,
                .outside_call = (header.flags & PFX_WAITER_OUTSIDE_CALL) != 0,
                .number = wire.number,
                .first_argument = wire.first_argument,
                .unlisted_parties = wire.unlisted_parties,
                .is_unaccepted = (header.flags & PFX_WAITER_UNACCEPTED) != 0,
                .unlisted_descriptors = wire.unlisted_descriptors,
                .deadlocked = (header.flags & PFX_WAITER_DEADLOCKED) != 0,
                .next_in_cycle = wire.next_in_cycle};
  if (wire.relation < PFX_RELATIONS) waiter.relation = static_cast<pfx_relation>(wire.relation);
  const Captured items(bytes_after(record, sizeof wire));
  items.for_each([&waiter](const pfx_item& item, Bytes bytes) {
    if (item.kind == PFX_ITEM_WAIT_IN) waiter.wait_in = as_text(bytes);
    if (item.kind == PFX_ITEM_CALL_NAME) waiter.call_name = as_text(bytes);
    if (item.kind == PFX_ITEM_LOCK) waiter.lock = as_text(bytes);
    if (item.kind == PFX_ITEM_WATCHED) {
      waiter.watched.push_back({static_cast<int>(item.address), std::string(as_text(bytes))});
    }
    if (item.kind == PFX_ITEM_PARTY) {
      const auto party = load<pfx_party>(bytes);
      (waiter.watched.empty() ? waiter.parties : waiter.watched.back().peers)
          .push_back({party.pid, party.tid, std::string(until_nul(bytes_of(party.comm)))});
    }
    return true;
  });
  return waiter;
}

}  // namespace pfx
