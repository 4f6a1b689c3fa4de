# An image that holds the tracer alone. Run `make static` first; docs/containers.md has the flags
# to run it with.
FROM scratch
COPY build/static/pfx-trace /usr/bin/
COPY build/static/NOTICES /usr/share/doc/pfx-trace/
CMD ["pfx-trace", "--help"]
