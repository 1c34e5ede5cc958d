// Remakes docs/images/report.png from made-up data: npm run bundle && node test/report/screenshot.js
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { execaSync } from 'execa';
import * as playwright from 'playwright-core';
import { chromium } from '../support/browser.js';
import { sampleLedger } from './sample.js';
import { ledgerFiles, pushLedger } from './story.js';

const root = resolve(import.meta.dirname, '../..');
const cli = resolve(root, process.env.BELLOWS_DIST ?? 'dist', 'cli.js');
const folder = mkdtempSync(join(tmpdir(), 'bellows-report-'));
const [shop, file] = [join(folder, 'shop'), join(folder, 'report.html')];

execaSync('git', ['init', '--quiet', shop]);
pushLedger(shop, folder, ledgerFiles(sampleLedger()));
execaSync(process.execPath, [cli, 'report', '--out', file], { cwd: shop });

const browser = await playwright.chromium.launch({ executablePath: chromium });
const page = await browser.newPage({ viewport: { width: 1200, height: 800 } });
await page.goto(pathToFileURL(file).href);
const { y, height } = await page.locator('article', { hasText: 'Did a prompt change help?' }).boundingBox();
const clip = { x: 0, y: 0, width: 1200, height: y + height + 11 };
await page.screenshot({ path: join(root, 'docs/images/report.png'), fullPage: true, clip });
await browser.close();
rmSync(folder, { recursive: true });
