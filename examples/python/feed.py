"""Feeds a board from a Redis Stream, so that each entry counts exactly once.

Run it with:  python feed.py redis://127.0.0.1:6379
"""

import sys
from typing import Any

import redis


def event_for(entry: dict[bytes, bytes]) -> list[bytes]:
    """An entry that lacks a field becomes an event that the board reports and passes over."""
    if b"member" not in entry:
        return []
    return [b"INCR", entry[b"member"], entry.get(b"points", b"")]


class Feeder:
    """Keeps no state that matters: kill it at any moment, or run two."""

    def __init__(self, client: redis.Redis, stream: str, board: str, batch: int = 200) -> None:
        self.client = client
        self.stream = stream
        self.board = board
        self.batch = batch
        self.position: bytes = client.execute_command("RANK.SOURCE", board, stream)

    def step(self) -> bool:
        """Sends one batch. False if the stream has nothing after the last known position."""
        entries: Any = self.client.xrange(self.stream, b"(" + self.position, "+", self.batch)
        if not entries:
            # A failover may have taken the board back, and no reply would tell us.
            known = self.position
            self.position = self.client.execute_command("RANK.SOURCE", self.board, self.stream)
            return self.position != known

        words: list[bytes | int] = [len(entries)]
        for _, entry in entries:
            event = event_for(entry)
            words += [len(event), *event]
        source = ["SOURCE", self.stream, self.position, entries[-1][0]]
        reply = self.client.execute_command("RANK.FEED", self.board, *source, *words)

        for other in reply[b"others"]:
            if other[b"status"] == b"error":
                entry_id = entries[other[b"index"]][0]
                print(f"{entry_id.decode()}: {other[b'error'].decode()}", file=sys.stderr)
        # Whether it was applied or a mismatch, this is where the board is now.
        self.position = reply[b"position"]
        return True

    def drain(self) -> None:
        while self.step():
            pass


def connect(url: str) -> redis.Redis:
    """Members are bytes, so replies stay undecoded."""
    client: redis.Redis = redis.Redis.from_url(url, protocol=3)
    return client


def main(url: str = "redis://127.0.0.1:6379") -> None:
    stream, board = "example:orders", "example:sellers"
    with connect(url) as client:
        client.execute_command("RANK.CREATE", board, "IFNOTEXISTS")
        for member, points in [("ann", 30), ("bo", 45), ("ann", 25)]:
            client.xadd(stream, {"member": member, "points": points})
        Feeder(client, stream, board).drain()
        for rank, name, score in client.execute_command("RANK.TOP", board):
            print(rank, name.decode(), score.decode())


if __name__ == "__main__":
    main(*sys.argv[1:2])
