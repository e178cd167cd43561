// A throwaway server, rankctl's services and Chromium. Each `start…` gives something with a `stop`.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

/** How long anything may take, in milliseconds. Generous, so that tests hold on a loaded machine. */
export const PATIENCE = 60_000;

/** @param {string} name */
function setting(name) {
  const value = process.env[name];
  assert.ok(value, `${name} is not set; run.sh sets it`);
  return value;
}

/** Loopback ports that are free just now. @param {number} count */
export async function freePorts(count) {
  const probes = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(probes.map((probe) => once(probe, "listening")));
  const ports = probes.map((probe) => /** @type {import("node:net").AddressInfo} */ (probe.address()).port);
  await Promise.all(probes.map((probe) => once(probe.close(), "close")));
  return ports;
}

/**
 * Starts a program, and waits until it prints something that matches `ready`.
 * @param {string} program
 * @param {string[]} args
 * @param {RegExp} ready
 * @param {Record<string, string>} [env]
 */
export async function startProgram(program, args, ready, env = {}) {
  const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  const abandon = () => child.kill();
  process.once("exit", abandon);
  const ended = once(child, "close").finally(() => process.off("exit", abandon));
  let printed = "";
  /** @type {RegExpMatchArray} */
  const match = await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text) => {
        const found = (printed += text).match(ready);
        if (found) resolve(found);
      });
    }
    ended.then(() => reject(new Error(`${program} ended:\n${printed}`)), reject);
  });
  return {
    match,
    /** All that it has printed. */
    printed: () => printed,
    /** Gives its exit status. @param {NodeJS.Signals} [signal] @returns {Promise<number | null>} */
    async stop(signal = "SIGTERM") {
      child.kill(signal);
      return (await ended)[0];
    },
  };
}

/** An empty server with the module. Give the port of one that was stopped to bring it back. @param {number} [port] */
export async function startServer(port) {
  port ??= (await freePorts(1))[0];
  const folder = mkdtempSync(join(tmpdir(), "rankboard-"));
  const args = ["--port", `${port}`, "--bind", "127.0.0.1", "--dir", folder, "--save", ""];
  args.push("--loadmodule", setting("RANKBOARD_MODULE"), "--rank.debug-commands", "yes");
  const server = await startProgram(setting("RANKBOARD_SERVER"), args, /Ready to accept connections/);
  return {
    port,
    url: `redis://127.0.0.1:${port}`,
    /** Runs a command that must succeed, and gives its reply. @param {...(string | number)} words */
    call(...words) {
      const line = ["-e", "-3", "--json", "-p", port, ...words].map(String);
      return JSON.parse(execFileSync("redis-cli", line, { encoding: "utf8" }));
    },
    async stop() {
      await server.stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/**
 * `rankctl serve` or `rankctl console`, on a port of its own. Its `url` has no slash at the end.
 * @param {string} serverUrl
 * @param {string[]} args The subcommand and its arguments.
 * @param {Record<string, string>} [env]
 */
export async function startService(serverUrl, args, env) {
  const line = [...args, "--url", serverUrl, "--listen", "127.0.0.1:0"];
  const service = await startProgram(setting("RANKCTL"), line, /Listening on (\S+)\n/, env);
  return { ...service, url: service.match[1] };
}

export async function startBrowser() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath = process.env.CHROMIUM ?? folders.map((folder) => join(folder, "chromium")).find(existsSync);
  assert.ok(executablePath, "chromium is not on PATH; install it, or name the browser in CHROMIUM");
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  return {
    /**
     * A page with cookies and storage of its own. `problems` gathers its script errors, its dialogs, what its
     * Content-Security-Policy refused, and its requests to other hosts.
     * @param {import("playwright-core").BrowserContextOptions} [options]
     */
    async open(options) {
      const page = await browser.newPage(options);
      page.setDefaultTimeout(PATIENCE);
      /** @type {string[]} */
      const problems = [];
      page.on("pageerror", (error) => problems.push(error.message));
      page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && problems.push(message.text()));
      page.on("dialog", (dialog) => problems.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
      page.on("request", (request) => {
        if (!["127.0.0.1", "localhost", ""].includes(new URL(request.url()).hostname)) problems.push(request.url());
      });
      return { page, problems };
    },
    stop: () => browser.close(),
  };
}
