import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';

import { build } from 'esbuild';

import { launchChromium } from '../../scripts/chromium.js';
import { importMapPage, serve } from '../../scripts/server.js';
import { findToolchain } from '../../scripts/toolchain/toolchain.js';
import type * as page from './page.js';

export type EngineName = 'node' | 'node24' | 'chromium';
export type Figures = Record<string, number>;
export type Call = { [Name in keyof typeof page]: [Name, ...Parameters<(typeof page)[Name]>] }[keyof typeof page];

async function bundlePage(library: string): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [join(import.meta.dirname, 'page.ts')],
    bundle: true,
    format: 'esm',
    target: 'es2022',
    external: ['lanewise'],
    write: false,
  });
  return outputFiles[0].text.replace('"lanewise"', JSON.stringify(library));
}

/** Makes one call of page.ts in a process or browser in which nothing has been compiled yet. */
export async function callFresh(engine: EngineName, dist: string, [name, ...args]: Call): Promise<Figures> {
  const call = `${name}(...${JSON.stringify(args)})`;
  if (engine !== 'chromium') {
    const script = `${await bundlePage(pathToFileURL(join(dist, 'index.js')).href)}\nconsole.log(JSON.stringify(await ${call}));`;
    const node = engine === 'node' ? process.execPath : findToolchain().node;
    const { stdout } = await promisify(execFile)(node, ['--expose-gc', '--input-type=module', '-e', script]);
    return JSON.parse(stdout) as Figures;
  }
  const files = { '/': importMapPage({}), '/page.js': await bundlePage('/dist/index.js') };
  const [server, browser] = await Promise.all([
    serve({ files, folders: { '/dist/': dist } }),
    launchChromium(['--js-flags=--expose-gc']),
  ]);
  try {
    const tab = await browser.newPage();
    await tab.goto(server.url);
    // The browser's own start keeps the cores busy for a while.
    await tab.waitForTimeout(1000);
    return await tab.evaluate(`import('/page.js').then((page) => page.${call})`);
  } finally {
    await Promise.all([browser.close(), server.close()]);
  }
}
