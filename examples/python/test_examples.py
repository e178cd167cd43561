"""`make test` runs these, on an empty server and cluster that it names in the environment."""

import contextlib
import io
import os
import random
import time
import unittest
from collections.abc import Callable

import feed
import leaderboard
import sharded
from leaderboard import Leaderboard, Row
from sharded import ShardedBoard, ShardError

SERVER = os.environ["TEST_SERVER_URL"]
CLUSTER = os.environ["TEST_CLUSTER_URL"]


def printed(main: Callable[[str], None], url: str) -> list[str]:
    with contextlib.redirect_stdout(io.StringIO()) as output:
        main(url)
    return output.getvalue().splitlines()


class OneServer(unittest.TestCase):
    def setUp(self) -> None:
        self.client = leaderboard.connect(SERVER)
        self.addCleanup(self.client.close)
        self.board = Leaderboard(self.client, self.id())

    def test_the_program(self) -> None:
        self.assertEqual(printed(leaderboard.main, SERVER), ["1 ann 120", "2 cy 110", "3 bo 95"])

    def test_an_event_counts_once_and_exactly(self) -> None:
        big = 2**53 + 1
        reply = self.board.add("ann", big, "order-1")
        self.assertEqual(
            reply, {"status": "applied", "rank": 1, "previous": None, "score": str(big)}
        )
        self.assertEqual(self.board.add("ann", big, "order-1")["status"], "duplicate")
        self.assertEqual(self.board.near("ann"), [Row(1, "ann", big)])
        self.assertEqual(self.board.near("nobody"), [])

    def test_reads_are_cached_where_possible_and_follow_writes(self) -> None:
        self.board.add("ann", 1)
        self.client.execute_command("CONFIG RESETSTAT")
        for _ in range(5):
            self.assertEqual(self.board.top(), [Row(1, "ann", 1)])
        info = self.client.execute_command("INFO", "everything")
        caches = not info["redis_version"].startswith(("7.0.", "7.2."))
        self.assertEqual(info["cmdstat_rank.top"]["calls"], 1 if caches else 5)

        with leaderboard.connect(SERVER) as other:
            Leaderboard(other, self.board.key).add("bo", 2)
        deadline = time.monotonic() + 60
        while len(self.board.top()) == 1 and time.monotonic() < deadline:
            time.sleep(0.01)
        self.assertEqual(self.board.top(), [Row(1, "bo", 2), Row(2, "ann", 1)])


class Stream(unittest.TestCase):
    def setUp(self) -> None:
        self.client = feed.connect(SERVER)
        self.addCleanup(self.client.close)
        self.stream, self.board = f"{self.id()}:log", self.id()
        self.client.execute_command("RANK.CREATE", self.board)
        for points in range(1, 101):
            self.client.xadd(self.stream, {"member": b"\xff", "points": points})

    def feeder(self, batch: int) -> feed.Feeder:
        return feed.Feeder(self.client, self.stream, self.board, batch)

    def assert_each_counted_once(self) -> None:
        self.assertEqual(
            self.client.execute_command("RANK.TOP", self.board), [[1, b"\xff", b"5050"]]
        )

    def test_the_program(self) -> None:
        self.assertEqual(printed(feed.main, SERVER), ["1 ann 55", "2 bo 45"])

    def test_feeders_that_race_and_die(self) -> None:
        stale = self.feeder(30)
        for _ in range(3):
            self.feeder(7).step()
            stale.step()
        stale.drain()
        self.assert_each_counted_once()

    def test_a_board_that_goes_back_while_the_stream_is_idle(self) -> None:
        feeder = self.feeder(40)
        feeder.step()
        backup = self.client.execute_command("DUMP", self.board)
        feeder.drain()
        self.client.execute_command("RESTORE", self.board, 0, backup, "REPLACE")
        feeder.drain()
        self.assert_each_counted_once()

    def test_bad_entries_are_reported_and_passed_over(self) -> None:
        self.client.xadd(self.stream, {"member": "ann", "points": "lots"})
        self.client.xadd(self.stream, {"points": 5})
        with contextlib.redirect_stderr(io.StringIO()) as errors:
            self.feeder(200).drain()
        self.assertEqual(len(errors.getvalue().splitlines()), 2)
        self.assert_each_counted_once()


class Cluster(unittest.TestCase):
    def setUp(self) -> None:
        self.cluster = sharded.connect(CLUSTER)
        self.addCleanup(self.cluster.close)
        self.board = ShardedBoard(self.cluster, self.id(), 16)

    def test_the_program(self) -> None:
        lines = printed(sharded.main, CLUSTER)
        self.assertEqual(lines[:3], ["1 player27 99", "2 player127 99", "3 player227 99"])
        self.assertEqual(lines[3:], ["995 player400 0", "996 player500 0", "997 player600 0"])

    def test_shards_match_a_sorted_list_with_heavy_ties(self) -> None:
        scores = random.Random(5).choices(range(4), k=300)
        for number, score in enumerate(scores):
            self.board.add(f"mé{number}", score)
        # The sort is stable, and so is "who got there first".
        order = sorted(range(300), key=lambda number: -scores[number])
        rows = [Row(rank, f"mé{n}", scores[n]) for rank, n in enumerate(order, 1)]

        self.assertEqual(self.board.count(), 300)
        self.assertEqual(self.board.top(100), rows[:100])
        self.assertEqual(self.board.near("nobody"), [])
        for at in [0, 1, *range(2, 300, 23), 299]:
            self.assertEqual(self.board.near(rows[at].member), rows[max(at - 3, 0) : at + 4])
            self.assertEqual(self.board.near(rows[at].member, 0), [rows[at]])

    def test_an_event_counts_once(self) -> None:
        self.assertEqual([self.board.add("ann", 5, "order-1") for _ in range(2)], [5, 5])

    def test_a_wrong_count_or_a_lost_shard_is_an_error(self) -> None:
        for shards in [8, 17]:
            self.assertRaises(ShardError, ShardedBoard, self.cluster, self.id(), shards)
        self.cluster.delete(self.board.key_of("ann"))
        self.assertRaises(ShardError, self.board.add, "ann", 1)
        self.assertRaises(ShardError, self.board.top)
