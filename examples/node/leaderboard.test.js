// `make test` runs these, on an empty server that it names in the environment.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { connect, openBoard } from "./leaderboard.js";

const url = process.env.TEST_SERVER_URL;
assert.ok(url, "TEST_SERVER_URL must name an empty server");
const [client, other] = await Promise.all([connect(url), connect(url)]);
after(() => Promise.all([client.close(), other.close()]));

test("the program", () => {
  const output = execFileSync(process.execPath, ["leaderboard.js", url], { encoding: "utf8" });
  assert.equal(output, "1 ann 120\n2 cy 110\n3 bo 95\n");
});

test("an event counts once and exactly", async () => {
  const board = await openBoard(client, "once");
  const score = 2n ** 53n + 1n;
  const applied = { status: "applied", rank: 1, previous: null, score: String(score) };
  assert.deepEqual(await board.add("ann", score, "order-1"), applied);
  assert.equal((await board.add("ann", score, "order-1")).status, "duplicate");
  assert.deepEqual(await board.near("ann"), [{ rank: 1, member: "ann", score }]);
  assert.deepEqual(await board.near("nobody"), []);
});

test("reads come from the cache until someone writes", { timeout: 60_000 }, async () => {
  const board = await openBoard(client, "cached");
  await board.add("ann", 1);
  await other.configResetStat();
  for (let read = 0; read < 5; read++) {
    assert.deepEqual(await board.top(), [{ rank: 1, member: "ann", score: 1n }]);
  }
  assert.match(await other.info("commandstats"), /cmdstat_rank\.top:calls=1,/i);

  await (await openBoard(other, "cached")).add("bo", 2);
  while ((await board.top()).length === 1) await setTimeout(10);
  assert.deepEqual((await board.top()).map((row) => row.member), ["bo", "ann"]);
});
