tar -C /usr/include -cf headers.tar asm-generic
tar -tvf headers.tar
tar -xpf headers.tar
gzip headers.tar
