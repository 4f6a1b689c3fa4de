// Compiled for each instruction set, and never run.
int external(int);

static struct {
  long length;
  struct {
    char key[12];
    int count;
  } table[8];
} volatile state;

static inline int folded_in(int value) { return external(value) + 1; }

int caller(int value) {
  char room[40];
  __asm__ volatile("" : : "r"(room) : "memory");
  state.table[3].count = value;
  return folded_in(value) + room[0];
}
