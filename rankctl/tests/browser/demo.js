// scripts/demo.sh, on ports of its own.

import { fileURLToPath } from "node:url";
import { freePorts, startProgram } from "./harness.js";

export const DEMO = fileURLToPath(new URL("../../../scripts/demo.sh", import.meta.url));

export async function startDemo() {
  const ports = await freePorts(3);
  const [DEMO_PORT, SERVE_PORT, CONSOLE_PORT] = ports.map(String);
  const env = { DEMO_PORT, SERVE_PORT, CONSOLE_PORT };
  const demo = await startProgram(DEMO, [], /Ctrl-C stops/, env);
  const [consoleUrl, embedUrl, apiUrl] = [...demo.printed().matchAll(/http:\S+/g)].map(([url]) => url);
  return { ...demo, ports, env, consoleUrl, embedUrl, apiUrl };
}
