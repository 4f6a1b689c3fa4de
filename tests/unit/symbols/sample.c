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
  volatile char room[40];
  room[0] = 1;
  state.table[3].count = value;
  return folded_in(value) + room[0];
}
