// The console in Chromium. rankctl/tests/console has what plain HTTP can show.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, test } from "node:test";
import { startBrowser, startServer, startService } from "./harness.js";

/** @typedef {import("playwright-core").Page} Page */

const TOKEN = "correct-horse-battery";
const [browser, server] = await Promise.all([startBrowser(), startServer()]);
const service = await startService(server.url, ["console", "--allow-writes"]);
after(() => Promise.all([browser.stop(), service.stop(), server.stop()]));

/**
 * A test with a page of its own, in which nothing may go wrong unseen.
 * @param {string} name
 * @param {(page: Page) => Promise<void>} run
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
function browse(name, run, options) {
  test(name, async () => {
    const { page, problems } = await browser.open({ baseURL: service.url, ...options });
    try {
      await run(page);
      assert.deepEqual(problems, []);
    } finally {
      await page.close();
    }
  });
}

/**
 * A board whose members are m1 to mN, each with its number for a score.
 * @param {string} name
 * @param {number} count
 */
function ladder(name, count) {
  const rows = Array.from({ length: count }, (_, index) => [`m${index + 1}`, index + 1]);
  server.call("RANK.MINCR", name, count, ...rows.flat());
}

/** @param {Page} page */
const rows = async (page) =>
  (await page.locator("#rows tbody tr").allInnerTexts()).map((text) => text.trim().replace(/\s+/g, " "));

/**
 * Does something that leads to another page, and waits for that.
 * @param {Page} page
 * @param {() => Promise<unknown>} act
 */
const leave = (page, act) => Promise.all([page.waitForEvent("load"), act()]);

browse("a ranking moves by itself, keeps the focus, and can be paused", async (page) => {
  ladder("live", 3);
  await page.goto("/ranking?board=live");
  await page.keyboard.press("j");
  server.call("RANK.MINCR", "live", 2, "m1", 1233, "fresh", 1);
  await page.locator("#rows .up").waitFor();
  assert.deepEqual(await rows(page), ["1 Up 2 m1 1234", "2 Down 1 m3 3", "3 Down 1 m2 2", "4 new fresh 1"]);
  assert.equal(await page.locator(":focus").innerText(), "m3");
  assert.match(await page.innerText("#title"), /4 members/);

  await page.keyboard.press("p");
  assert.equal(await page.innerText("#pulse"), "Paused");
  const { page: witness } = await browser.open();
  await witness.goto(page.url());
  server.call("RANK.REM", "live", "fresh");
  await witness.getByText("3 members").waitFor();
  await witness.close();
  assert.equal((await rows(page)).length, 4);
  await page.keyboard.press("p");
  await page.getByText("3 members").waitFor();
});

browse("keys reach a board, its pages, a member and the sections", async (page) => {
  ladder("keyed", 60);
  await page.goto("/");
  await page.keyboard.press("/");
  await page.keyboard.type("KEYE");
  await page.waitForFunction(() => document.querySelectorAll(".board").length === 1);
  await page.waitForURL("/?q=KEYE");
  await page.keyboard.press("ArrowDown");
  await leave(page, () => page.keyboard.press("Enter"));
  await leave(page, () => page.keyboard.press("]"));
  assert.equal(page.url(), `${service.url}/ranking?board=keyed&from=26`);
  for (const key of "jjjk") await page.keyboard.press(key);
  await leave(page, () => page.keyboard.press("Enter"));
  assert.equal(await page.innerText("h1"), "m34");

  await page.keyboard.press("/");
  await page.keyboard.type("m7");
  await leave(page, () => page.keyboard.press("Enter"));
  assert.match(await page.innerText("#figures"), /54 of 60/);
  await page.keyboard.press("?");
  assert.ok(await page.getByRole("dialog").isVisible());
  await page.keyboard.press("Escape");
  await page.keyboard.press("g");
  await leave(page, () => page.keyboard.press("o"));
  assert.equal(await page.innerText("h1"), "Operations");
});

browse("menus make addresses that can be shared, and the download follows them", async (page) => {
  server.call("RANK.CREATE", "clubs", "GROUP", "club", "TOTALS", "PERIOD", "DAY");
  server.call("RANK.INCR", "clubs", "ann", 5, "IN", "club", "A & B");
  server.call("RANK.INCR", "clubs", "bo", 9, "IN", "club", "owls");
  server.call("RANK.SNAPSHOT", "clubs", "a+b");
  await page.goto("/ranking?board=clubs");
  await leave(page, () => page.getByRole("combobox", { name: "View" }).selectOption("a+b"));
  assert.equal(await page.locator("select:focus").inputValue(), "view=a%2Bb");
  await leave(page, () => page.getByRole("combobox", { name: "Rank" }).selectOption("Within one club"));
  await page.getByLabel("Which club").fill("A & B");
  await leave(page, () => page.keyboard.press("Enter"));
  assert.equal(page.url(), `${service.url}/ranking?board=clubs&group=club&value=A%20%26%20B&view=a%2Bb`);
  assert.deepEqual(await rows(page), ["1 ann A & B 5"]);

  await leave(page, () => page.getByRole("combobox", { name: "Rank" }).selectOption("Totals by club"));
  assert.equal(page.url(), `${service.url}/ranking?board=clubs&by=club&view=a%2Bb`);
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "CSV" }).click(),
  ]);
  assert.equal(await readFile(await download.path(), "utf8"), "rank,club,score,members\n1,owls,9,1\n2,A & B,5,1\n");
});

browse("markup in a member stays text, also when it arrives live", async (page) => {
  const member = `<img src=x onerror="alert(1)"></td><script>alert(2)</script>`;
  ladder("marked", 1);
  await page.goto("/ranking?board=marked");
  server.call("RANK.INCR", "marked", member, 9, "META", member);
  await leave(page, () => page.getByRole("link", { name: member }).click());
  assert.equal(await page.innerText("h1"), member);
  assert.equal(await page.innerText("aside pre"), member);
  assert.equal(await page.locator("main img, main script").count(), 0);
});

browse("a ban, a correction and a snapshot each ask first", async (page) => {
  ladder("cup", 3);
  /** @param {"link" | "button"} role @param {string} name */
  const press = (role, name) => leave(page, () => page.getByRole(role, { name, exact: true }).click());
  await page.goto("/member?board=cup&member=m3");
  await press("link", "Ban");
  assert.equal(server.call("RANK.COUNT", "cup"), 3);
  await page.getByLabel("Reason").fill("too good");
  await press("button", "Ban");
  assert.equal(await page.getByRole("status").innerText(), "Banned “m3” from the open views.");
  assert.equal(server.call("RANK.COUNT", "cup"), 2);
  assert.equal(page.url(), `${service.url}/member?board=cup&member=m3`);
  await press("link", "Unban");
  await press("button", "Unban");

  await press("link", "Correct the score");
  await page.getByLabel("score, which is now").fill("-7");
  await press("button", "Review");
  assert.deepEqual(server.call("RANK.GET", "cup", "m3"), [1, "m3", "3"]);
  await press("button", "Correct the score");
  assert.deepEqual(server.call("RANK.GET", "cup", "m3"), [3, "m3", "-7"]);

  await press("link", "cup");
  await press("link", "Snapshot");
  await page.getByLabel("Name").fill("final");
  await press("button", "Review");
  await press("button", "Take the snapshot");
  assert.equal(server.call("RANK.COUNT", "cup", "VIEW", "final"), 3);
  await press("link", "Log");
  assert.match(await page.innerText(".records"), /Took the snapshot[^]*Corrected[^]*Unbanned[^]*too good/);
});

browse("the token is asked for once, and leads on to the page that was wanted", async (page) => {
  ladder("guarded", 1);
  const guarded = await startService(server.url, ["console"], { RANKCTL_TOKEN: TOKEN });
  try {
    await page.goto(`${guarded.url}/ranking?board=guarded`);
    await page.getByLabel("Token").fill(TOKEN);
    await leave(page, () => page.keyboard.press("Enter"));
    assert.deepEqual(await rows(page), ["1 m1 1"]);
    assert.equal(await page.evaluate(() => document.cookie), "");
    await leave(page, () => page.getByRole("button", { name: "Sign out" }).click());
    assert.equal(await page.innerText("h1"), "Sign in to Rankboard");
  } finally {
    await guarded.stop();
  }
});

browse("pages say when the server is down, and recover by themselves", async (page) => {
  let own = await startServer();
  await own.stop();
  const watcher = await startService(own.url, ["console"]);
  try {
    await page.goto(watcher.url);
    assert.equal(await page.innerText("h1"), "The server is not answering");
    own = await startServer(own.port);
    await page.getByText("There are no boards yet").waitFor();
    own.call("RANK.INCR", "first", "ann", 1);
    await page.locator(".board").click();
    await page.locator("#rows").waitFor();
    await own.stop();
    await page.getByText("Not updating").waitFor();
    assert.deepEqual(await rows(page), ["1 ann 1"]);
  } finally {
    await Promise.all([watcher.stop(), own.stop()]);
  }
});

browse(
  "the theme follows the system until it is switched",
  async (page) => {
    const isDark = () =>
      page.evaluate(() => parseInt(getComputedStyle(document.documentElement).backgroundColor.slice(4)) < 128);
    await page.goto("/operations");
    assert.equal(await isDark(), true);
    await page.keyboard.press("t");
    await page.reload();
    assert.equal(await isDark(), false);
  },
  { colorScheme: "dark" },
);

browse(
  "no page is wider than a phone, whatever the names",
  async (page) => {
    const [board, member] = ["b".repeat(90), "W".repeat(200)];
    server.call("RANK.CREATE", board, "FIELD", "f".repeat(40), "GROUP", "g".repeat(40), "PERIOD", "DAY", "ALERTTOP", 1);
    const write = ["INCR", member, "9223372036854775807", "META", member, "IN", "g".repeat(40), member];
    server.call("RANK.FEED", board, "SOURCE", member, 0, member, 1, write.length, ...write);
    const own = ["ranking", "rules", "views", "hidden", "member", "ban", "correct", "snapshot"];
    const paths = own.map((path) => `/${path}?board=${board}&member=${member}&name=${member}&review=1`);
    paths.push("/", "/operations", "/streams", "/alerts?events=all", `/compare?a=${board}&b=${board}`, "/log");
    paths.push(`/member?board=${board}&member=${member}x`, `/ranking?board=${member}`);
    for (const path of paths) {
      await page.goto(path);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, path);
    }
  },
  { viewport: { width: 360, height: 700 }, isMobile: true },
);

browse(
  "the forms work without JavaScript",
  async (page) => {
    ladder("plain", 40);
    await page.goto("/ranking?board=plain");
    await page.getByLabel("Go to row").fill("40");
    await leave(page, () => page.keyboard.press("Enter"));
    assert.deepEqual(await rows(page), ["40 m1 1"]);
    assert.equal(await page.locator("#pulse").isVisible(), false);
  },
  { javaScriptEnabled: false },
);
