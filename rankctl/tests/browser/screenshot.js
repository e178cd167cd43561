// Photographs the demo's console. screenshot.sh runs this.

import { startDemo } from "./demo.js";
import { startBrowser } from "./harness.js";

const [demo, browser] = await Promise.all([startDemo(), startBrowser()]);
try {
  const { page } = await browser.open({ viewport: { width: 1280, height: 872 } });
  await page.goto(`${demo.consoleUrl}ranking?board=game:arena&since=qualifiers`);
  await page.screenshot({ path: process.argv[2] });
} finally {
  await Promise.all([demo.stop(), browser.stop()]);
}
