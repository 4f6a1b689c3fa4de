"""Prints its port, and marks each request."""

import asyncio

from marks import mark


async def answer(writer):
    mark()
    writer.write(b"HTTP/1.0 200 OK\r\n\r\n")


async def serve(reader, writer):
    await reader.readuntil(b"\r\n\r\n")
    await answer(writer)
    writer.close()


async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()

asyncio.run(main())
