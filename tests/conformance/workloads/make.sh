echo 'int main(void) { return 0; }' > main.c
make -j2 main
./main
