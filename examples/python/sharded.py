"""Exact ranks over the shards of a board on Redis Cluster, as docs/scaling.md describes.

Start a cluster with `make cluster`, then run:  python sharded.py redis://127.0.0.1:7001
"""

import sys
import uuid
import zlib
from collections.abc import Callable
from typing import Any

from redis.cluster import RedisCluster
from redis.exceptions import ResponseError

from leaderboard import Row

Command = tuple[str | int, ...]

# Where WITHPOSITION puts the token that sorts rows of different shards.
POSITION = 3


class ShardError(Exception):
    """The shards that exist are not the ones expected, so any answer would be wrong."""


def connect(url: str) -> RedisCluster:
    client: RedisCluster = RedisCluster.from_url(url, protocol=3, decode_responses=True)
    return client


class ShardedBoard:
    """The keys `name:0` to `name:N-1`, read as one board with unique ranks."""

    def __init__(self, cluster: RedisCluster, name: str, shards: int) -> None:
        """Opens the board, creating it if it is new."""
        if shards < 1:
            raise ValueError("a board has at least one shard")
        self.cluster = cluster
        self.keys = [f"{name}:{shard}" for shard in range(shards)]
        if cluster.exists(f"{name}:{shards}"):
            raise ShardError(f"{name} has more than {shards} shards")
        if not cluster.exists(self.keys[0]):
            self._create()
        self.count()

    def _create(self) -> None:
        if any(self._pipeline([("RANK.COUNT", key) for key in self.keys])):
            raise ShardError(f"shard {self.keys[0]} is missing")
        # Shard 0 goes last: once it exists, the board is whole.
        for key in reversed(self.keys):
            self._pipeline([("RANK.CREATE", key, "IFNOTEXISTS")])

    def key_of(self, member: str) -> str:
        return self.keys[zlib.crc32(member.encode()) % len(self.keys)]

    def add(self, member: str, points: int, event: str | None = None) -> int:
        """Gives the new score. The ID makes a retry count once."""
        key = self.key_of(member)
        event = event or uuid.uuid4().hex
        try:
            # Without NOMKBOARD, a write would create a lost shard afresh, and so hide the loss.
            [reply] = self._pipeline([("RANK.INCR", key, member, points, "ID", event, "NOMKBOARD")])
        except ResponseError as error:
            if "no such board" in str(error):
                raise ShardError(f"shard {key} is missing") from error
            raise
        return int(reply["score"])

    def count(self) -> int:
        return sum(count for (count,) in self._round(lambda key: [("RANK.COUNT", key)]))

    def top(self, count: int = 10) -> list[Row]:
        """One round: the best of each shard, merged."""
        replies = self._round(lambda key: [("RANK.TOP", key, count, "WITHPOSITION")])
        return numbered(merged([rows for (rows,) in replies])[:count], 1)

    def near(self, member: str, each_side: int = 3) -> list[Row]:
        """Two rounds: the member's position, then what each shard has around it."""
        [[own]] = self._round(
            lambda key: [("RANK.GET", key, member, "WITHPOSITION")], [self.key_of(member)]
        )
        if own is None:
            return []
        position = own[POSITION]
        # One spare row, in case the member has moved since and is among its own neighbours.
        replies = self._round(
            lambda key: [
                ("RANK.PLACE", key, "POSITION", position),
                ("RANK.TOP", key, each_side + 1, "BEFORE", position, "WITHPOSITION"),
                ("RANK.TOP", key, each_side + 1, "AFTER", position, "WITHPOSITION"),
            ]
        )
        places, before, after = zip(*replies, strict=True)
        above = [row for row in merged(list(before)) if row[1] != member]
        above = above[max(len(above) - each_side, 0) :]
        below = [row for row in merged(list(after)) if row[1] != member][:each_side]
        ahead = sum(place - 1 for place in places)
        return numbered([*above, own, *below], ahead + 1 - len(above))

    def _round(
        self, build: Callable[[str], list[Command]], keys: list[str] | None = None
    ) -> list[list[Any]]:
        """Sends each shard its commands. EXISTS goes along, since a missing key reads as empty."""
        batches = {key: [*build(key), ("EXISTS", key)] for key in keys or self.keys}
        replies = iter(self._pipeline([command for each in batches.values() for command in each]))
        results = []
        for key, commands in batches.items():
            *answers, exists = [next(replies) for _ in commands]
            if not exists:
                raise ShardError(f"shard {key} is missing")
            results.append(answers)
        return results

    def _pipeline(self, commands: list[Command]) -> list[Any]:
        """redis-py writes to every node before it reads from any."""
        with self.cluster.pipeline() as pipeline:
            for command in commands:
                pipeline.execute_command(*command)
            replies: list[Any] = pipeline.execute()
        return replies


def merged(shards: list[list[list[Any]]]) -> list[list[Any]]:
    return sorted((row for rows in shards for row in rows), key=lambda row: row[POSITION])


def numbered(rows: list[list[Any]], first: int) -> list[Row]:
    return [Row.parse(row)._replace(rank=rank) for rank, row in enumerate(rows, first)]


def main(url: str = "redis://127.0.0.1:7001") -> None:
    with connect(url) as cluster:
        board = ShardedBoard(cluster, "example:sharded", 16)
        for number in range(1000):
            board.add(f"player{number}", number * 37 % 100)
        for row in board.top(3) + board.near("player500", 1):
            print(*row)


if __name__ == "__main__":
    main(*sys.argv[1:2])
