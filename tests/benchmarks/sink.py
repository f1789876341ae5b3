"""A destination that answers 204 to each POST over kept connections, at next to no cost: sink.py PORT"""

import asyncio
import re
import sys


async def answer(reader, writer):
    try:
        while head := await reader.readuntil(b"\r\n\r\n"):
            if length := re.search(rb"(?i)content-length: (\d+)", head):
                await reader.readexactly(int(length[1]))
            writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def serve(port):
    await (await asyncio.start_server(answer, "127.0.0.1", port)).serve_forever()


asyncio.run(serve(int(sys.argv[1])))
