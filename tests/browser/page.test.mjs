// The HTML report of results/*.json, in Chromium. `ci/browser` runs this.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { env } from "node:process";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const folder = mkdtempSync(join(tmpdir(), "page-"));
const report = pathToFileURL(join(folder, "report.html")).href;
const PHONE = { width: 375, height: 740 };
let browser;

before(async () => {
  execFileSync("ci/render-results", [join(folder, "report.html")]);
  const args = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"];
  browser = await chromium.launch({ executablePath: env.CHROMIUM, args });
});

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** Opens a page that fails the test on any script error, and leaves a picture in $SCREENSHOTS. */
async function open(context, address, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  context.after(async () => {
    const name = `${context.name.replaceAll(/\W+/g, "-")}.png`;
    if (env.SCREENSHOTS) await page.screenshot({ path: join(env.SCREENSHOTS, name) });
    await page.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(address);
  return page;
}

/** A page of the stored sample, beside a copy of it that `change` has edited. */
function pageOfTwo(name, change) {
  const sample = "tests/formats/results-1.json";
  const results = JSON.parse(readFileSync(sample, "utf8"));
  results.runs[0].engine = "other";
  change(results.runs[0]);
  const [json, html] = [join(folder, `${name}.json`), join(folder, `${name}.html`)];
  writeFileSync(json, JSON.stringify(results));
  spawnSync(env.HOOKPROOF, ["report", sample, json, "--output", html]);
  return pathToFileURL(html).href;
}

const texts = (page, selector) => page.locator(`${selector} >> visible=true`).allTextContents();
const clauses = (page) => texts(page, "tr.clause > th > code");
const agents = async (page) => [...new Set(await texts(page, "#verdicts thead a"))];

/** What the controls say, beside what the table shows. */
async function view(page) {
  return {
    search: await page.inputValue("#search"),
    checked: await page.locator("form :checked[name]").evaluateAll((all) => all.map((box) => box.value)),
    agents: await agents(page),
    clauses: await clauses(page),
  };
}

/** Whether every corner of the focused cell is on the screen, with nothing over it. */
function focusIsVisible(page) {
  return page.evaluate(() => {
    const link = document.activeElement;
    const { left, right, top, bottom } = link.getBoundingClientRect();
    const corners = [[left + 3, top + 3], [right - 3, top + 3], [left + 3, bottom - 3], [right - 3, bottom - 3]];
    return link.matches("a.verdict") && corners.every(([x, y]) => link.contains(document.elementFromPoint(x, y)));
  });
}

/** The cells that stick out of the page's width. */
function cutOff(page) {
  return page.locator("a.verdict").evaluateAll((links) =>
    links.filter((link) => link.getBoundingClientRect().right > innerWidth).map((link) => link.hash));
}

test("it opens with a card for each agent", async (context) => {
  const page = await open(context, report);
  const card = page.locator('.card[data-agent="gemini"]');
  assert.deepEqual(await card.locator(".tested b").allTextContents(), ["headless", "acp", "terminal"]);
  assert.match(await card.locator("li").first().innerText(), /no guard can be relied on.*acp\s+Way round: /s);
  const footer = await page.locator('.card[data-agent="codex"] footer').innerText();
  assert.match(footer, /Run on \d{4}-.*engines install codex@\d/s);
  assert.deepEqual(await clauses(page), []);
});

test("one click picks an agent", async (context) => {
  const page = await open(context, report);
  await page.click('.card [data-pick="codex"]');
  assert.deepEqual(await agents(page), ["codex"]);
});

test("a question finds its answer", async (context) => {
  const page = await open(context, report);
  await page.keyboard.press("/");
  await page.keyboard.type("What happens when a guard times out on Codex?");
  assert.deepEqual(await agents(page), ["codex"]);
  const found = await clauses(page);
  assert.ok(found.length < 20, found.join());
  const row = await page.locator('[id="failure.timeout@"]').innerText();
  assert.match(row, /a slow network switches the guard off.*the call runs anyway/s);
});

test("a shared link shows the same view and evidence", async (context) => {
  const sender = await open(context, report);
  await sender.fill("#search", "times out");
  await sender.click("#picked");
  await sender.check('[name="agent"][value="codex"]');
  await sender.check('[value="lost-guards"]');
  await sender.click('#verdicts a[href="#failure.timeout@codex"]');

  const reader = await open(context, sender.url());
  assert.deepEqual(await view(reader), await view(sender));
  assert.deepEqual((await view(reader)).checked, ["codex", "lost-guards"]);
  const evidence = await reader.locator("dialog[open]").innerText();
  assert.match(evidence, /Why it matters: .*Way round: .*install codex@[\d.]+\nhookproof run failure/s);
});

test("Back, Forward and a reload keep the controls and the table alike", async (context) => {
  const page = await open(context, `${report}?view=table`);
  const views = [await view(page)];
  await page.locator("#search").pressSequentially("gemini");
  views.push(await view(page));
  await page.check('[value="failures"]');
  views.push(await view(page));
  assert.deepEqual(views[1].agents, ["gemini"]);
  assert.ok(views[2].clauses.length < views[1].clauses.length);

  await page.reload();
  assert.deepEqual(await view(page), views[2]);
  for (const [step, expected] of [["goBack", 1], ["goBack", 0], ["goForward", 1]]) {
    await page[step]();
    assert.deepEqual(await view(page), views[expected]);
  }
  await page.goto("about:blank");
  await page.goBack();
  assert.deepEqual(await view(page), views[1]);
});

test("the focus stays in sight", async (context) => {
  const page = await open(context, `${report}#deny.blocks-shell@claude-code`);
  await page.keyboard.press("Escape");
  const columns = await page.locator('[id="deny.blocks-shell@"] a').count();
  const walk = [["ArrowRight", columns], ["ArrowLeft", columns], ["ArrowDown", 14], ["ArrowUp", 14]];
  for (const [key, times] of walk) {
    for (let step = 0; step < times; step += 1) {
      await page.keyboard.press(key);
      assert.ok(await focusIsVisible(page), `after ${step + 1} times ${key}`);
    }
  }
  await page.keyboard.press("Enter");
  await page.goBack();
  assert.equal(await page.locator("dialog[open]").count(), 0);
  assert.ok(await focusIsVisible(page));
});

test("a phone shows each row's sentence and every cell", async (context) => {
  const page = await open(context, `${report}?q=guard+times+out`, { viewport: PHONE });
  assert.ok(await page.locator('[id="failure.timeout@"] p').isVisible());
  assert.deepEqual(await cutOff(page), []);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.width);
});

test("a phone shows whole cards", async (context) => {
  const page = await open(context, report, { viewport: PHONE });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.width);
});

test("paper has every column", async (context) => {
  const page = await open(context, `${report}?view=table`, { viewport: { width: 720, height: 1000 } });
  await page.emulateMedia({ media: "print" });
  assert.deepEqual(await cutOff(page), []);
});

test("only verdicts on the same case make a difference", async (context) => {
  const address = pageOfTwo("differences", (run) => {
    run.results[0].verdict = "unsupported";
    run.results[3].value = "closed";
  });
  const page = await open(context, `${address}?only=differences`);
  assert.deepEqual(await clauses(page), ["failure.timeout"]);
});

test("text from a run stays text", async (context) => {
  const markup = "</noscript></script><img src=x>";
  const address = pageOfTwo("markup", (run) => (run.results[1].message = markup));
  const page = await open(context, `${address}#deny.blocks-shell@other.claude-code`);
  assert.ok((await texts(page, "dialog dd")).includes(markup));
  assert.equal(await page.locator("img").count(), 0);
});

test("without scripts a link still opens its evidence", async (context) => {
  const page = await open(context, `${report}#failure.timeout@codex`, { javaScriptEnabled: false });
  assert.match(await page.locator("article:target").innerText(), /the call runs anyway/);
  assert.ok(await page.locator("article:target").isVisible());
});
