// Uses `--jit-report` pages as a reader would. Usage: node browser.js OFFRAMP SCRATCH_FOLDER
'use strict';
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const { chromium } = require('playwright-core');

const [offramp, scratch] = process.argv.slice(2).map(word => path.resolve(word));
const TABS = ['Findings', 'Source', 'Flame graph', 'Traces', 'Timeline', 'Reasons'];

// Runs offramp, opens its report, and has `use` look at it. The page may not complain, nor ask for anything.
async function withReport(browser, name, words, use) {
  const file = path.join(scratch, `${name}.html`), url = pathToFileURL(file).href, problems = [];
  execFileSync(offramp, [`--jit-report=${file}`, ...words]);
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
  page.setDefaultTimeout(10_000);
  page.on('console', message => problems.push(message.text()));
  page.on('pageerror', error => problems.push(error.stack));
  page.on('dialog', dialog => problems.push(`a dialog: ${dialog.message()}`));
  page.on('request', request => request.url().startsWith(url) || problems.push(`a request for ${request.url()}`));
  const started = Date.now();
  await page.goto(url);
  console.log(`${name}: ${fs.statSync(file).size >> 10} KiB, open in ${Date.now() - started} ms`);
  const shoot = view => process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name} ${view}.png` });
  try {
    await use(page, shoot);
  } finally {
    assert.deepEqual(problems, []);
  }
  await page.close();
}

async function visitEveryTab(page, look) {
  for (const [index, name] of TABS.entries()) {
    await page.keyboard.press(`${index + 1}`);
    await page.locator('nav [aria-current]', { hasText: name }).waitFor();
    await look(name);
  }
}

const chosen = (page, pane) => page.locator(`#${pane} .chosen`).first().innerText();

async function fromFindingToMachineCode(page, shoot) {
  await page.locator('.finding', { hasText: 'type_mismatch' }).locator('.to-line').first().click();
  assert.match(await page.locator('.line.chosen').innerText(), /body\.vx \* mass/);
  await shoot('line');
  await page.locator('tr', { hasText: 'type_mismatch' }).locator('.to-guard').first().press('Enter');
  assert.match(await chosen(page, 'exits'), /type_mismatch/);
  assert.match(await chosen(page, 'source'), /body\.vx \* mass/);
  assert.match(await chosen(page, 'ir'), /guard/);
  assert.match(await chosen(page, 'asm'), /(cmp|test|ldrb).*type_mismatch/);
  await shoot('guard');

  const guard = await chosen(page, 'ir');
  await page.locator('#asm .row').first().click();
  assert.notEqual(await chosen(page, 'ir'), guard, 'the IR follows the machine code');
  const first = await chosen(page, 'bytecode');
  await page.locator('#bytecode .rows').press('ArrowDown');
  assert.notEqual(await chosen(page, 'bytecode'), first, 'the arrow keys choose rows');
  assert.equal(await page.locator('#ir option').count(), 8, 'there is the IR before and after each pass');
  await page.locator('#ir select').selectOption({ index: 1 });
  const asked = await page.locator('#ir .row').count();
  await page.locator('#ir select').selectOption({ index: 2 });
  assert.ok(await page.locator('#ir .dead').count() > 0, 'what a pass removed is struck out');
  await shoot('folding');
  await page.locator('#ir select').selectOption({ index: 5 });
  assert.ok(await page.locator('#ir .row').count() < asked);
  await page.locator('#exits .to-reason', { hasText: 'type_mismatch' }).first().click();
  assert.match(await page.locator('.reason-text.chosen').innerText(), /^type_mismatch[^]*What to do/);

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.goBack();
  await page.emulateMedia({ colorScheme: 'dark' });
  assert.notEqual(await background(), light);
  await shoot('dark');
  await page.locator('header button').click();
  assert.equal(await background(), light);
  await visitEveryTab(page, shoot);
}

const MARKUP = '</script><!--<img src onerror=alert()>';

function scriptOfMarkup() {
  const file = path.join(scratch, '<img src=x onerror=alert(2)>&amp;"#.lua');
  fs.writeFileSync(file, `_ENV["${MARKUP}"] = 1
    local items, sum = {}, 0
    for i = 1, 100 do items[i] = { ["${MARKUP}"] = i % 3 == 0 and 1 or 0.5 } end
    for round = 1, 50000 do
      for i = 1, 100 do sum = sum + items[i]["${MARKUP}"] * _ENV["${MARKUP}"] end
      if round == 100 then _ENV["${MARKUP}"] = 2 end
    end`);
  return file;
}

async function markupStaysText(page) {
  const hasNoImage = async () => assert.equal(await page.locator('img').count(), 0);
  assert.match(await page.locator('h1').innerText(), /<img src=x onerror=alert\(2\)>&amp;"#\.lua$/);
  assert.ok((await page.locator('section', { hasText: 'written at' }).innerText()).includes(MARKUP), 'the key is shown');
  await page.locator('tr', { hasText: 'type_mismatch' }).locator('.to-line').first().click();
  assert.ok((await page.locator('.line.chosen').innerText()).includes(MARKUP), 'the line is shown');
  await page.locator('tr', { hasText: 'type_mismatch' }).locator('.to-guard').first().click();
  assert.ok((await chosen(page, 'source')).includes(MARKUP));
  await hasNoImage();
  await visitEveryTab(page, hasNoImage);
}

const MANY_LOOPS = `for k = 1, 2000 do
  load("local t = {} for i = 1, 20 do t[i] = { x = i * " .. k .. " } end return t", "=loop " .. k)() end`;

async function main() {
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  const browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
  try {
    await withReport(browser, 'small', ['programs/examples/type-change.lua'], fromFindingToMachineCode);
    await withReport(browser, 'markup', [scriptOfMarkup()], markupStaysText);
    await withReport(browser, 'no JIT', ['--jit=off', '-e', 'x = 1'], visitEveryTab);
    await withReport(browser, 'large', ['--jit-stress=eager', '-e', MANY_LOOPS], async (page, shoot) => {
      assert.ok(await page.locator('script[id^=listing]').count() >= 2000);
      await visitEveryTab(page, shoot);
    });
  } finally {
    await browser.close();
  }
}

main();
