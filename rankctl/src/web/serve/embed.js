// Keeps the embedded table up to date. All that comes from a board is set as text.

/**
 * @typedef {object} Row
 * @property {number} rank
 * @property {string} member
 * @property {string | null | Record<string, string | null>} score
 * @property {string | null} [meta]
 * @property {number} [count]
 * @property {number | null} [since]
 */
/** @typedef {{ view: string, total: number, rows: Row[], as_of: string, delayed: boolean }} Page */

const OPTIONS = ["count", "offset", "view", "in", "by", "since", "ties"];
const RETRY_MS = 3000;
/** Without `since`, an arrow shows a move for this long. */
const ARROW_MS = 8000;

const root = document.documentElement;
const given = new URLSearchParams(location.search);
const refreshMs = Number(root.dataset.refresh ?? 0) * 1000;
const calm = matchMedia("(prefers-reduced-motion: reduce)");
const numbers = new Intl.NumberFormat();
const decimalMark = numbers.formatToParts(0.5).find((part) => part.type === "decimal")?.value ?? ".";

/** @type {Map<string, { element: HTMLTableRowElement, rank: number, score: string }>} */
let shown = new Map();
/** @type {string | undefined} */
let shownView;
/** @type {EventSource | undefined} */
let stream;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let timer;
/** Rises at each connection, so that an answer to an earlier one is dropped. */
let attempt = 0;

/** @param {string} id */
function part(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(string | Node)} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * The options are passed on as they were written, since a group's value need not be UTF-8.
 * @param {string} route
 */
function address(route) {
  const board = location.pathname.split("/").pop();
  const options = location.search.slice(1).split("&").filter((pair) => OPTIONS.includes(pair.split("=")[0] ?? ""));
  return `../v1/boards/${board}/${route}?${options.join("&")}`;
}

/**
 * Groups a score's digits. It never becomes a `Number`, which would round it.
 * @param {string | null} value
 */
function formatted(value) {
  const [, sign = "", whole, fraction] = /^(-?)(\d+)(?:\.(\d+))?$/.exec(value ?? "") ?? [];
  if (whole === undefined) return value ?? "–";
  return (sign && "−") + numbers.format(BigInt(whole)) + (fraction ? decimalMark + fraction : "");
}

/**
 * @param {Row} row
 * @returns {[string, string | null][]}
 */
function values({ score }) {
  return typeof score === "object" && score !== null ? Object.entries(score) : [["Score", score]];
}

/**
 * The `name` in a member's metadata, if that is a JSON object with one.
 * @param {Row} row
 */
function label(row) {
  try {
    const { name } = JSON.parse(row.meta ?? "{}");
    return typeof name === "string" && name !== "" ? name : row.member;
  } catch {
    return row.member;
  }
}

/** @param {string} view */
function viewName(view) {
  const [, unit, count] = /^(hour|day|week|month|year):last(\d+)$/.exec(view) ?? [];
  if (count) return `Last ${count} ${unit}s`;
  const [, autosnap, kind, date = ""] = /^(all:)?(hour|day|week|month|year):(.+)$/.exec(view) ?? [];
  if (!kind) return view === "all" ? "All time" : view;
  /** @type {(text: string, options: Intl.DateTimeFormatOptions) => string} */
  const spelled = (text, options) => new Date(text).toLocaleString(undefined, { ...options, timeZone: "UTC" });
  let name = date;
  if (kind === "hour") name = spelled(`${date}:00Z`, { dateStyle: "medium", timeStyle: "short" });
  if (kind === "day") name = spelled(date, { dateStyle: "long" });
  if (kind === "week") name = `Week ${Number(date.slice(6))}, ${date.slice(0, 4)}`;
  if (kind === "month") name = spelled(date, { month: "long", year: "numeric" });
  return autosnap ? `All time, to ${name}` : name;
}

/**
 * @param {number} rank
 * @param {number | null} earlier Null for a member that is new.
 */
function arrow(rank, earlier) {
  if (earlier === rank) return make("span", "");
  const places = numbers.format(Math.abs((earlier ?? 0) - rank));
  const [kind, text] = earlier === null ? ["new", "new"] : earlier > rank ? ["up", `▲ ${places}`] : ["down", `▼ ${places}`];
  const element = make("span", kind, text);
  element.role = "img";
  element.ariaLabel = earlier === null ? kind : `${kind} ${places}`;
  return element;
}

/**
 * @param {HTMLTableRowElement} element
 * @param {Row} row
 * @param {number | undefined} lastRank
 */
function fill(element, row, lastRank) {
  let move = element.querySelector(".move span") ?? make("span", "");
  if (row.since !== undefined) {
    move = arrow(row.rank, row.since);
  } else if (given.get("since")) {
    move = make("span", "");
  } else if (lastRank !== undefined && lastRank !== row.rank) {
    const passing = arrow(row.rank, lastRank);
    setTimeout(() => passing.replaceWith(make("span", "")), ARROW_MS);
    move = passing;
  }
  const name = make("td", "member", make("bdi", "", label(row)));
  name.title = label(row);
  element.dataset.rank = String(row.rank);
  element.replaceChildren(
    make("td", "rank", make("span", "", numbers.format(row.rank))),
    name,
    make("td", "move", move),
    ...(row.count === undefined ? [] : [make("td", "value minor", numbers.format(row.count))]),
    ...values(row).map(([, value], index) => make("td", index ? "value minor" : "value", formatted(value))),
  );
}

/** @param {Row | undefined} row */
function showHeadings(row) {
  const headings = row && [
    make("th", "rank", "Rank"),
    make("th", "member", given.get("by") || "Name"),
    make("th", "move", make("span", "unseen", "Move")),
    ...(row.count === undefined ? [] : [make("th", "value minor", "Members")]),
    ...values(row).map(([name], index) => make("th", index ? "value minor" : "value", name.replaceAll("_", " "))),
  ];
  part("headings").replaceChildren(...(headings ?? []));
}

/** Gives up the lesser columns while the names have too little room. */
function fit() {
  const least = 6 * parseFloat(getComputedStyle(root).fontSize);
  root.classList.remove("tight", "tighter");
  for (const step of ["tight", "tighter"]) {
    if ((document.querySelector("td.member")?.clientWidth ?? least) < least) root.classList.add(step);
  }
}

/** @param {Page} page */
function showRows({ view, rows }) {
  const before = view === shownView ? shown : new Map();
  const tops = new Map([...before.values()].map(({ element }) => [element, element.offsetTop]));
  const hadRows = before.size > 0;
  /** @type {HTMLElement[]} */
  const changed = [];
  [shown, shownView] = [new Map(), view];
  const elements = rows.map((row) => {
    // Members that are not UTF-8 may read alike, so each earlier row is used once.
    const last = before.get(row.member);
    before.delete(row.member);
    const [element, score] = [last?.element ?? document.createElement("tr"), JSON.stringify(row.score)];
    fill(element, row, last?.rank);
    shown.set(row.member, { element, rank: row.rank, score });
    if (hadRows && last?.score !== score) changed.push(element);
    return element;
  });
  part("rows").replaceChildren(...elements);
  fit();
  if (calm.matches) return;
  const moves = elements.map((element) => ({ element, by: (tops.get(element) ?? NaN) - element.offsetTop }));
  for (const { element, by } of moves.filter((move) => move.by)) {
    element.animate({ translate: [`0 ${by}px`, "0 0"] }, { duration: 450, easing: "ease-in-out" });
  }
  for (const element of changed) {
    element.querySelector(".value:not(.minor)")?.animate({ color: ["var(--accent)", "var(--text)"] }, 1200);
  }
}

/**
 * @param {string} state
 * @param {string} text
 */
function showState(state, text) {
  root.dataset.state = state;
  if (part("state").textContent !== text) part("state").textContent = text;
}

/** @param {string} text */
function showNotice(text) {
  part("notice").textContent = text;
  part("notice").hidden = text === "";
}

/** @param {Page} page */
function show(page) {
  const group = given.get("in")?.replace(/^[^:]*:/, "");
  const about = [viewName(page.view), group, `${numbers.format(page.total)} ranked`];
  part("about").textContent = about.filter(Boolean).join(" · ");
  showHeadings(page.rows[0]);
  showRows(page);
  showNotice(page.rows.length > 0 ? "" : page.total > 0 ? "No rows this far down." : "No scores yet.");
  const time = new Date(page.as_of);
  const isToday = time.toDateString() === new Date().toDateString();
  const when = time.toLocaleString(undefined, isToday ? { timeStyle: "short" } : { dateStyle: "medium" });
  showState(page.delayed ? "delayed" : "live", page.delayed ? `As of ${when}` : "Live");
}

/** Fetches the page once. Unlike a stream, this can tell why there is none. */
async function look() {
  const own = attempt;
  try {
    const response = await fetch(address("top"), { cache: "no-cache", signal: AbortSignal.timeout(15000) });
    const body = await response.json();
    if (own !== attempt) return;
    if (response.ok) return show(body);
    if (response.status >= 500) throw new Error(body.error);
    show({ view: "all", total: 0, rows: [], as_of: new Date().toISOString(), delayed: false });
    part("about").textContent = "";
    showState("waiting", "Waiting");
    if (response.status !== 404) showNotice(body.error);
  } catch {
    if (own !== attempt) return;
    showState("delayed", "Reconnecting");
    if (shown.size === 0) showNotice("The leaderboard is unavailable for now.");
  }
}

/** @param {number} pauseMs */
async function lookAndComeBack(pauseMs) {
  const own = attempt;
  await look();
  if (own === attempt) timer = setTimeout(connect, pauseMs);
}

/** A page out of sight holds no connection, since a browser allows a host only six over HTTP/1.1. */
function connect() {
  attempt += 1;
  clearTimeout(timer);
  stream?.close();
  if (document.hidden && shownView !== undefined) return;
  if (refreshMs > 0) return void lookAndComeBack(refreshMs);
  stream = new EventSource(address("live"));
  stream.onmessage = (event) => show(JSON.parse(event.data));
  stream.onerror = () => {
    stream?.close();
    // Spread out, so that the screens of a restarted service do not all come back at once.
    void lookAndComeBack(RETRY_MS * (0.5 + Math.random()));
  };
}

root.style.setProperty("--rows", root.dataset.count ?? "10");
addEventListener("resize", fit);
document.addEventListener("visibilitychange", connect);
connect();
