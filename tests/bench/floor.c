// floor OBJECT: attaches every program in a BPF object, until a signal ends it.
#include <bpf/libbpf.h>

#include "scenario.h"

int main(int argc, char** argv) {
  signal(SIGINT, SIG_DFL);  // a background job inherits it ignored
  struct bpf_object* object = argc == 2 ? bpf_object__open(argv[1]) : NULL;
  struct bpf_program* program;
  require(object && bpf_object__load(object) == 0, "loading the floor");
  bpf_object__for_each_program(program, object) {
    require(bpf_program__attach(program) != NULL, "attaching the floor");
  }
  fputs("attached\n", stderr);
  return pause();
}
