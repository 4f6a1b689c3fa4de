// The bpf syscall, on a map and a program of our own that are attached to nothing.
#include <linux/bpf.h>

#include "conformance.h"

#define AT(pointer) ((uintptr_t)(pointer))

static union bpf_attr attr;

// Clears the attributes for the next call.
static int call(int command, unsigned size) {
  const int result = SYS(bpf, command, &attr, size);
  memset(&attr, 0, sizeof attr);
  return result;
}

static void maps(void) {
  attr.map_type = BPF_MAP_TYPE_HASH;
  attr.key_size = attr.value_size = attr.max_entries = 4;
  strcpy(attr.map_name, "own");
  const int map = call(BPF_MAP_CREATE, 72);
  static int key, value, keys[4], values[4];
  static const int commands[] = {BPF_MAP_UPDATE_ELEM, BPF_MAP_LOOKUP_ELEM, BPF_MAP_GET_NEXT_KEY};
  for (int i = 0; i < 3; ++i) {
    attr.map_fd = map;
    attr.key = AT(&key);
    attr.value = AT(&value);
    call(commands[i], 32);
  }
  attr.batch.map_fd = map;
  attr.batch.out_batch = AT(&key);
  attr.batch.keys = AT(keys);
  attr.batch.values = AT(values);
  attr.batch.count = 4;
  call(BPF_MAP_LOOKUP_BATCH, 56);
  attr.map_fd = map;
  call(BPF_MAP_FREEZE, 4);
}

static int load(unsigned count) {
  static const struct bpf_insn code[] = {{BPF_ALU64 | BPF_MOV | BPF_K, 0, 0, 0, 7},
                                         {BPF_JMP | BPF_EXIT, 0, 0, 0, 0}};
  static char log[256];
  log[0] = 0;
  attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
  attr.insn_cnt = count;
  attr.insns = AT(code);
  attr.license = AT("GPL");
  attr.log_level = 1;
  attr.log_size = sizeof log;
  attr.log_buf = AT(log);
  return call(BPF_PROG_LOAD, sizeof attr);
}

static void programs(void) {
  load(1);
  static char packet[32];
  attr.test.prog_fd = load(2);
  attr.test.data_in = AT(packet);
  attr.test.data_size_in = sizeof packet;
  call(BPF_PROG_TEST_RUN, 80);
  static char log[256];
  attr.btf = AT(packet);
  attr.btf_size = sizeof packet;
  attr.btf_log_buf = AT(log);
  attr.btf_log_size = sizeof log;
  attr.btf_log_level = 1;
  call(BPF_BTF_LOAD, 32);
}

// Without privilege and with these attributes, nothing is made or attached.
static void refused(void) {
  drop_privilege();
  static unsigned char ones[200];
  memset(ones, 0xff, sizeof ones);
  for (int command = 0; command < 40; ++command) {
    SYS(bpf, command, ones, 176);
    if (command < BPF_BTF_LOAD) SYS(bpf, command, ones, 12);
  }
  for (unsigned type = 0; type < 63; ++type) {
    unsigned words[16] = {BAD_FD, BAD_FD, type, 0, 5};
    SYS(bpf, BPF_LINK_CREATE, words, sizeof words);
  }
  for (unsigned type = 0; type < 37; ++type) {
    SYS(bpf, BPF_MAP_CREATE, &type, 4);
    SYS(bpf, BPF_PROG_LOAD, &type, 4);
  }
  static struct bpf_insn every[256];
  for (int i = 0; i < 256; ++i) every[i] = (struct bpf_insn){i, i, i >> 4, -i, -i};
  attr.insn_cnt = 256;
  attr.insns = AT(every);
  call(BPF_PROG_LOAD, 24);
  SYS(bpf, BPF_MAP_CREATE, NULL, 8);
  SYS(bpf, BPF_MAP_CREATE, ones, 0);
  SYS(bpf, BPF_MAP_CREATE, at_page_end(8), 16);
}

int main(void) {
  enter_scratch_directory();
  maps();
  programs();
  in_child(refused);
  return 0;
}
