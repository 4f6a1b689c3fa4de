// Does nothing, and needs no other file to do so.
int main(void) { return 0; }
