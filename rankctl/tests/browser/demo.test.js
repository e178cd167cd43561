// What `make demo` runs.

import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { test } from "node:test";
import { DEMO, startDemo } from "./demo.js";
import { startBrowser, startProgram } from "./harness.js";

test("the demo plays, serves the addresses that it prints, and leaves nothing running", async () => {
  const [demo, browser] = await Promise.all([startDemo(), startBrowser()]);
  let status;
  try {
    const { page, problems } = await browser.open();
    await page.goto(demo.consoleUrl);
    const boards = await page.locator(".board h2 .name").allInnerTexts();
    assert.deepEqual([...new Set(boards.map((name) => name.split(":")[0]))], ["fleet", "game", "shop"]);
    await page.getByRole("link", { name: "game:arena 4 shards" }).click();
    const before = await page.innerText("#rows");
    await page.waitForFunction((before) => document.getElementById("rows")?.innerText !== before, before);
    await page.locator("#rows .member").first().click();
    await page.waitForFunction(() => document.querySelectorAll("#history .dot").length >= 14);

    const { rows } = await (await fetch(demo.apiUrl)).json();
    assert.equal(rows[0].rank, 1);
    await page.goto(demo.embedUrl);
    await page
      .getByText(/^[a-z]+-[a-z]+$/)
      .first()
      .waitFor();
    assert.deepEqual(problems, []);
    await assert.rejects(startProgram(DEMO, [], /Ctrl-C stops/, demo.env), /is in use.*make demo DEMO_PORT=/);
  } finally {
    [status] = await Promise.all([demo.stop("SIGINT"), browser.stop()]);
  }
  assert.equal(status, 0);
  for (const port of demo.ports) await assert.rejects(once(connect(port, "127.0.0.1"), "connect"), /ECONNREFUSED/);
});
