"""A board on one server with redis-py: RESP3 replies, and reads from the client-side cache.

Run it with:  python leaderboard.py redis://127.0.0.1:6379
"""

import sys
import uuid
from typing import Any, NamedTuple

import redis
from redis.cache import CacheConfig
from redis.commands.metadata import (
    CommandMetadata,
    DynamicMetadataResolver,
    StaticMetadataResolver,
)

# redis-py caches only the commands that it knows to be plain reads of a key.
READ = CommandMetadata(is_readonly=True, has_key_argument=True, has_complete_metadata=True)
CACHEABLE = DynamicMetadataResolver({"rank": {"top": READ, "near": READ}}, StaticMetadataResolver())


class Row(NamedTuple):
    """Scores arrive as exact text. These boards have one integer field."""

    rank: int
    member: str
    score: int

    @classmethod
    def parse(cls, reply: list[Any]) -> "Row":
        return cls(reply[0], reply[1], int(reply[2]))


def connect(url: str) -> redis.Redis:
    """Connects in RESP3, with the cache on where redis-py allows it: Redis 7.4 and later."""
    with redis.Redis.from_url(url) as probe:
        version = probe.execute_command("INFO", "server")["redis_version"]
    options: dict[str, Any] = {"protocol": 3, "decode_responses": True}
    if [int(part) for part in version.split(".")[:2]] >= [7, 4]:
        options |= {"cache_config": CacheConfig(), "metadata_resolver": CACHEABLE}
    client: redis.Redis = redis.Redis.from_url(url, **options)
    return client


class Leaderboard:
    """All-time and daily rankings under one key."""

    def __init__(self, client: redis.Redis, key: str) -> None:
        self.client = client
        self.key = key
        client.execute_command("RANK.CREATE", key, "PERIOD", "DAY", "IFNOTEXISTS")

    def add(self, member: str, points: int, event: str | None = None) -> dict[str, Any]:
        """Gives `status`, `rank`, `previous` and `score`. The ID makes a retry count once."""
        event = event or uuid.uuid4().hex
        reply: dict[str, Any] = self.client.execute_command(
            "RANK.INCR", self.key, member, points, "ID", event
        )
        return reply

    def top(self, count: int = 10, view: str = "all") -> list[Row]:
        return self._rows("RANK.TOP", count, "VIEW", view)

    def near(self, member: str, each_side: int = 3, view: str = "all") -> list[Row]:
        """Empty if the member has no rank."""
        return self._rows("RANK.NEAR", member, each_side, "VIEW", view)

    def _rows(self, command: str, *args: str | int) -> list[Row]:
        # `keys` tells the cache which invalidation drops this reply.
        rows = self.client.execute_command(command, self.key, *args, keys=[self.key])
        return [Row.parse(row) for row in rows or []]


def main(url: str = "redis://127.0.0.1:6379") -> None:
    with connect(url) as client:
        board = Leaderboard(client, "example:python")
        for member, points in [("ann", 120), ("bo", 95), ("cy", 110)]:
            board.add(member, points)
        for row in board.top(view="day"):
            print(*row)


if __name__ == "__main__":
    main(*sys.argv[1:2])
