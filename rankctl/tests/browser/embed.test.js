// The embedded table of `rankctl serve`.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { PATIENCE, startBrowser, startServer, startService } from "./harness.js";

/** @typedef {import("playwright-core").Page} Page */

const SERVE = ["serve", "*", "--with-meta", "--cache", "100ms"];

/** @type {Awaited<ReturnType<typeof startServer>>} */
let server;
/** @type {Awaited<ReturnType<typeof startService>>} */
let service;
/** @type {Awaited<ReturnType<typeof startBrowser>>} */
let browser;

before(async () => {
  [server, browser] = await Promise.all([startServer(), startBrowser()]);
  service = await startService(server.url, [...SERVE, "--timeout", "60s"]);
});

after(() => Promise.all([browser?.stop(), service?.stop(), server?.stop()]));

/**
 * Opens a page for one test, which fails if the page has any problem.
 * @param {import("node:test").TestContext} context
 * @param {string} url
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
async function open(context, url, options) {
  const { page, problems } = await browser.open({ locale: "en-GB", ...options });
  context.after(async () => {
    await page.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(new URL(url, service.url).href);
  return page;
}

/**
 * Waits until the elements read so, with single spaces between their cells.
 * @param {Page} page
 * @param {string} selector
 * @param {string[]} expected
 */
async function shows(page, selector, expected) {
  const read = async () => (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
  const deadline = Date.now() + PATIENCE;
  while (!isDeepStrictEqual(await read(), expected)) {
    if (Date.now() > deadline) assert.deepEqual(await read(), expected);
    await pause(25);
  }
}

test("it waits for a board, and then follows its rows and marks their moves", async (context) => {
  const page = await open(context, "/embed/race?title=The+race&count=3");
  await shows(page, "h1, #notice", ["The race", "No scores yet."]);
  server.call("RANK.MSET", "race", 4, "ann", 30, "bob", 20, "eve", 10, "kim", 5);
  await shows(page, "#about, #state, #rows tr", ["All time · 4 ranked", "Live", "1 ann 30", "2 bob 20", "3 eve 10"]);
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 3_600_000);
  server.call("RANK.INCR", "race", "eve", 1000);
  await page.clock.runFor(5000);
  await shows(page, "#rows tr", ["1 eve ▲ 2 1,010", "2 ann ▼ 1 30", "3 bob ▼ 1 20"]);
  await page.clock.runFor(10_000);
  await shows(page, "#rows tr", ["1 eve 1,010", "2 ann 30", "3 bob 20"]);
});

test("names stay text, and scores stay exact", async (context) => {
  const [board, markup] = ["a/<b>é", "<img src=x onerror=alert(1)>"];
  server.call("RANK.CREATE", board, "FIELD", "points", "FIELD", "<i>best_lap", "DECIMAL", 3);
  server.call("RANK.SET", board, markup, "9223372036854775807", "-0.5");
  server.call("RANK.SET", board, "id-7", 2, 1234.5, "META", JSON.stringify({ name: "<b>Mira</b>" }));
  server.call("RANK.SET", board, "id-8", 1, 0, "META", "null");
  const page = await open(context, `/embed/${encodeURIComponent(board)}`, { viewport: { width: 1400, height: 600 } });
  const rows = [`1 ${markup} 9,223,372,036,854,775,807 −0.500`, "2 <b>Mira</b> 2 1,234.500", "3 id-8 1 0.000"];
  await shows(page, "h1, th.value, #rows tr", [board, "POINTS", "<I>BEST LAP", ...rows]);
  assert.equal(await page.locator("main img, main b, main i").count(), 0);
});

test("it takes the options of top, and tells what is wrong with them", async (context) => {
  server.call("RANK.CREATE", "cup", "GROUP", "city", "TOTALS");
  server.call("RANK.SET", "cup", "ann", 5, "IN", "city", "São Paulo");
  server.call("RANK.SNAPSHOT", "cup", "start");
  server.call("RANK.SET", "cup", "bob", 7, "IN", "city", "São Paulo");
  server.call("RANK.SET", "cup", "eve", 9, "IN", "city", "Oslo");
  const page = await open(context, "/embed/cup?in=city:São+Paulo&since=start&utm_source=mail");
  await shows(page, "#about, #rows tr", ["All time · São Paulo · 2 ranked", "1 bob new 7", "2 ann ▼ 1 5"]);
  await page.goto(`${service.url}/embed/cup?by=city`);
  await shows(page, "#rows tr", ["1 São Paulo 2 12", "2 Oslo 1 9"]);
  await page.goto(`${service.url}/embed/cup?view=autumn`);
  await shows(page, "#notice", ["the board has no snapshot 'autumn'"]);
});

test("it fits a phone, a small frame and a wall screen", async (context) => {
  server.call("RANK.CREATE", "wide", "FIELD", "points", "FIELD", "kills", "FIELD", "assists", "FIELD", "minutes");
  for (let n = 0; n < 10; n++) server.call("RANK.SET", "wide", "W".repeat(n * 9) + n, 10 ** 12 + n, 12345, 12345, 12345);
  const page = await open(context, `/embed/wide?title=${"Long".repeat(30)}`);
  await page.locator("#rows tr").nth(9).waitFor();
  for (const [width, height, least] of [[320, 640, 14], [420, 520, 14], [1920, 1080, 28]]) {
    await page.setViewportSize({ width, height });
    await page.waitForFunction((least) => {
      const { scrollWidth, scrollHeight } = document.documentElement;
      const name = /** @type {Element} */ (document.querySelector("td.member"));
      const isLegible = parseFloat(getComputedStyle(name).fontSize) >= least && name.clientWidth >= 5 * least;
      return isLegible && scrollWidth <= innerWidth && scrollHeight <= innerHeight;
    }, least);
  }
});

test("it follows the system's colours unless it is given a theme", async (context) => {
  const page = await open(context, "/embed/race", { colorScheme: "dark" });
  const colours = [];
  for (const theme of ["auto", "dark", "light", "overlay"]) {
    await page.goto(`${service.url}/embed/race?theme=${theme}`);
    colours.push(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
  }
  assert.deepEqual(colours, [colours[1], "rgb(17, 20, 27)", "rgb(255, 255, 255)", "rgba(0, 0, 0, 0)"]);
});

test("with refresh, more tables than a browser has connections are all live in frames", async (context) => {
  server.call("RANK.SET", "wall", "ann", 1);
  const page = await open(context, "about:blank");
  await page.route("**/wall.html", (route) => {
    const frame = `<iframe src="${service.url}/embed/wall?refresh=1"></iframe>`;
    return route.fulfill({ contentType: "text/html", body: frame.repeat(7) });
  });
  await page.goto(`${service.url}/wall.html`);
  server.call("RANK.SET", "wall", "ann", 77);
  for (let n = 0; n < 7; n++) await page.locator("iframe").nth(n).contentFrame().getByText("77").waitFor();
});

test("it keeps its rows through an outage of Redis or of the service, and says so", async (context) => {
  let own = await startServer();
  const quick = await startService(own.url, SERVE);
  context.after(() => Promise.all([own.stop(), quick.stop()]));
  own.call("RANK.SET", "lb", "ann", 1);
  const page = await open(context, `${quick.url}/embed/lb`);
  await shows(page, "#state, #rows tr", ["Live", "1 ann 1"]);
  await own.stop();
  await page.getByText(/^As of /).waitFor();
  await shows(page, "#rows tr", ["1 ann 1"]);
  own = await startServer(own.port);
  own.call("RANK.SET", "lb", "ann", 2);
  await shows(page, "#state, #rows tr", ["Live", "1 ann 2"]);
  await quick.stop();
  await shows(page, "#state, #rows tr", ["Reconnecting", "1 ann 2"]);
});
