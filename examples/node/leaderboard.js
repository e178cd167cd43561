// A board with node-redis: the commands as typed methods, RESP3, and client-side caching.
//
// Run it with:  node leaderboard.js redis://127.0.0.1:6379

import { randomUUID } from "node:crypto";
import { pathToFileURL } from "node:url";
import { createClient } from "redis";

/** @import { CommandParser } from "redis" */
/** @typedef {{ rank: number, member: string, score: bigint }} Row */
/** @typedef {{ status: string, rank: number | null, previous: number | null, score: string }} Outcome */

/**
 * Describes a command whose first argument is the key.
 * @template Reply, Result
 * @param {string} name
 * @param {"read" | "write"} access Reads are served from the cache until the key changes.
 * @param {(reply: Reply) => Result} transformReply
 */
function command(name, access, transformReply) {
  return {
    CACHEABLE: access === "read",
    IS_READ_ONLY: access === "read",
    /** @type {(parser: CommandParser, key: string, ...args: (string | number | bigint)[]) => void} */
    parseCommand(parser, key, ...args) {
      parser.push(name);
      parser.pushKey(key);
      parser.push(...args.map(String));
    },
    transformReply,
  };
}

/**
 * Scores arrive as text, since a JavaScript number would round those above 2^53.
 * @param {[number, string, string][] | null} reply
 * @returns {Row[]}
 */
function rows(reply) {
  return (reply ?? []).map(([rank, member, score]) => ({ rank, member, score: BigInt(score) }));
}

const rank = {
  create: command("RANK.CREATE", "write", String),
  incr: command("RANK.INCR", "write", (/** @type {Outcome} */ map) => ({ ...map })),
  top: command("RANK.TOP", "read", rows),
  near: command("RANK.NEAR", "read", rows),
};

/** @param {string} url */
export function connect(url) {
  const clientSideCache = { maxEntries: 1000 };
  return createClient({ url, RESP: 3, modules: { rank }, clientSideCache }).connect();
}

/**
 * Opens all-time and daily rankings under one key, creating them if they are new.
 * @param {Awaited<ReturnType<typeof connect>>} client
 * @param {string} key
 */
export async function openBoard(client, key) {
  await client.rank.create(key, "PERIOD", "DAY", "IFNOTEXISTS");
  return {
    /**
     * The event's ID makes a retry count once.
     * @param {string} member
     * @param {number | bigint} points
     * @param {string} event
     */
    add: (member, points, event = randomUUID()) => client.rank.incr(key, member, points, "ID", event),

    top: (count = 10, view = "all") => client.rank.top(key, count, "VIEW", view),

    /**
     * Empty if the member has no rank.
     * @param {string} member
     */
    near: (member, eachSide = 3, view = "all") => client.rank.near(key, member, eachSide, "VIEW", view),
  };
}

if (import.meta.url === pathToFileURL(process.argv[1] ?? "").href) {
  const client = await connect(process.argv[2] ?? "redis://127.0.0.1:6379");
  const board = await openBoard(client, "example:node");
  await Promise.all([board.add("ann", 120), board.add("bo", 95), board.add("cy", 110)]);
  for (const row of await board.top(10, "day")) {
    console.log(`${row.rank} ${row.member} ${row.score}`);
  }
  await client.close();
}
